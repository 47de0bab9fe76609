"""The tests run on the checkout, which has every file whether or not a wheel would."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("mgn", "parsers", "programs", "executor")


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    files = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()}
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert files - set(wheel.namelist()) == set()


def test_a_shipped_model_has_at_most_25_mb_and_all_together_50():
    folders = [folder for folder in (ROOT / "mgn/models").iterdir() if folder.is_dir()]
    sizes = [sum(path.stat().st_size for path in folder.rglob("*")) for folder in folders]
    assert max(sizes) <= 25e6 and sum(sizes) <= 50e6
