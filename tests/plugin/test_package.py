import re
import shutil
import subprocess
import sys
import zipfile

from tests.services import ROOT


def test_a_wheel_built_from_the_sdist_holds_every_file_of_the_package(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
    expected = {
        *(path.relative_to(source).as_posix() for path in (source / "collusion_edx").rglob("*") if path.is_file()),
        *(
            f"collusion_edx/{path.relative_to(source).as_posix()}"
            for folder in ("templates", "static")
            for path in (source / folder).rglob("*.*")
        ),
    }
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_lowest_versions_tested_are_the_lower_bounds():
    required = (ROOT / "setup.py").read_text().split("install_requires")[1].split("extras_require")[0]
    tested = re.findall(r"^([\w-]+)==(\d+(?:\.\d+)*)", (ROOT / "tests" / "lowest.txt").read_text(), re.MULTILINE)
    assert tested == re.findall(r'"([\w-]+)>=([\d.]+)', required)
