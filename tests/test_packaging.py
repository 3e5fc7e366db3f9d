import fnmatch
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_package_is_listed():
    folders = {path.parent.relative_to(ROOT / "core") for path in (ROOT / "core").rglob("*.py")}
    packages = {".".join(["casekin", *folder.parts]) for folder in folders}
    assert packages | {"casekin._app"} == set(SETUP["packages"])


def test_every_other_file_of_the_package_is_shipped():
    patterns = ["*.py", *SETUP["package-data"]["*"]]
    files = [p for p in (ROOT / "core").rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    assert [p for p in files if not any(fnmatch.fnmatch(p.name, one) for one in patterns)] == []
