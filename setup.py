"""Package metadata.

Installing must move none of the LMS's pins. So lower bounds sit below them, and what the LMS lacks is capped at the
last release known to accept them: for a newer one, pip would upgrade numpy.
"""

import runpy
from pathlib import Path

from setuptools import find_namespace_packages, setup

setup(
    name="collusion-edx",
    version=runpy.run_path("collusion_edx/version.py")["__version__"],
    description="Shows Open edX course staff which learners answered exams together",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="AGPL-3.0-only",
    classifiers=[
        "Framework :: Django :: 4.2",
        "Framework :: Django :: 5.2",
        "Programming Language :: Python :: 3.11",
        "Programming Language :: Python :: 3.12",
        "Topic :: Education :: Testing",
    ],
    python_requires=">=3.11",
    packages=find_namespace_packages(include=["collusion_edx", "collusion_edx.*"], exclude=["*.__pycache__"]),
    package_data={"": ["py.typed", "*.css", "*.html", "*.js", "*.mo", "*.po", "*.txt", "*.j2"]},
    install_requires=[
        "celery>=5.3",
        "charset-normalizer>=2.0.12",
        "Django>=4.2",
        "djangorestframework>=3.14",
        "edx-ccx-keys>=1.3",
        "edx-opaque-keys>=2.11",
        "msgspec>=0.19",
        "numpy>=1.26",
        "openpyxl>=3.1",
        "pandas>=2.2,<3.1",
        "Pillow>=10",
        "regex>=2023.3",
        "rich>=13",
        "scikit-learn>=1.5,<1.11",
        "scipy>=1.13",
        "threadpoolctl>=3.1",
        "web-fragments>=2",
        "XBlock>=5",
        "xopen>=2.1",
    ],
    extras_require={
        "test": [
            "axe-playwright-python",
            "beautifulsoup4",
            "build",
            "celery[redis]",
            "edx-ace>=1.11",  # The LMS brings it. Elsewhere it would only pull in Google's cloud libraries.
            "edx-django-utils",
            "edx-submissions",
            "edx-drf-extensions",
            "elasticsearch==7.9.1",  # The LMS's pin. Later releases put off importing pandas.
            "event-tracking",
            "grimp",
            "hypothesis",
            "Mako",
            "openedx-authz>=0.23",
            "openedx-events",
            "openedx-filters>=3.4",
            "openapi-spec-validator",
            "playwright",
            "pytest>=9",
            "pytest-django",
            "pytest-xdist",
            "setuptools>=70.1,<81",  # xblocks-contrib needs fs, which imports pkg_resources.
            "tutor>=20",
            "xblocks-contrib>=0.13",
        ],
        "mysql": ["mysqlclient"],  # Apart, because it needs a compiler.
        "lint": [
            "celery-types",
            "django-stubs~=6.1.4",
            "import-linter>=2.5",
            "mypy~=2.5.0",
            "pandas-stubs~=3.1.0",
            "ruff~=0.17.8",
            "types-openpyxl",
            "types-regex",
        ],
    },
    entry_points={
        "console_scripts": ["collusion-edx = collusion_edx.cli:main"],
        "lms.djangoapp": ["collusion_edx = collusion_edx.apps:CollusionConfig"],
        "openedx.course_tab": ["exam_integrity = collusion_edx.edxapp.tab:IntegrityTab"],
        "xblock.v1": ["exam_integrity = collusion_edx.xblock:IntegrityBlock"],
        "tutor.plugin.v1": ["collusion = collusion_edx.tutor.plugin"],
    },
)
