"""Package metadata. Lower bounds sit below the LMS's pins, so that installing moves none of them."""

from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="collusion-edx",
    description="Shows Open edX course staff which learners answered exams together",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="AGPL-3.0-only",
    python_requires=">=3.11",
    packages=find_packages(include=["collusion_edx*"]),
    include_package_data=True,
    install_requires=[
        "celery>=5.3",
        "Django>=4.2",
        "edx-opaque-keys>=2.11",
        "msgspec>=0.19",
        "numpy>=1.26",
        "openpyxl>=3.1",
        "pandas>=2.2",
        "rich>=13",
        "scikit-learn>=1.5",
        "scipy>=1.13",
        "threadpoolctl>=3.1",
        "XBlock>=5",
        "xopen>=2.1",
    ],
    entry_points={"console_scripts": ["collusion-edx = collusion_edx.cli:main"]},
)
