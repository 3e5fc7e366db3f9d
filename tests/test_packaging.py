import fnmatch
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SETUP = PROJECT["tool"]["setuptools"]
IMPORT = re.compile(
    r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:$|  #))", re.M
)
DISTRIBUTIONS = {
    "PIL": "pillow",
    "arff": "liac-arff",
    "distributed": "dask",
    "jwt": "pyjwt",
    "oauth2_provider": "django-oauth-toolkit",
    "pydantic_core": "pydantic",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
}


def test_every_package_is_listed():
    folders = {path.parent.relative_to(ROOT / "core") for path in (ROOT / "core").rglob("*.py")}
    packages = {".".join(["casekin", *folder.parts]) for folder in folders}
    assert packages | {"casekin._app"} == set(SETUP["packages"])


def test_every_other_file_of_the_package_is_shipped():
    patterns = ["*.py", *SETUP["package-data"]["*"]]
    files = [p for p in (ROOT / "core").rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    assert [p for p in files if not any(fnmatch.fnmatch(p.name, one) for one in patterns)] == []


def imported_by(*places):
    """The distributions that the Python files in these places import by name."""
    paths = [path for place in places for path in ROOT.glob(place)]
    modules = {
        found[1] or found[2] for path in paths for found in IMPORT.finditer(path.read_text())
    }
    modules -= {*sys.stdlib_module_names, "casekin", "tests", "benchmarks"}
    return {DISTRIBUTIONS.get(module, module).replace("_", "-") for module in modules}


def named(requirements):
    return {re.match(r"[\w-]+", line)[0].replace("_", "-") for line in requirements} - {"casekin"}


def test_what_is_declared_is_what_is_imported():
    extras = PROJECT["project"]["optional-dependencies"]
    needed = named((ROOT / "requirements.txt").read_text().split())
    for_checks = named(extras["dev"] + extras["benchmarks"])
    optional = named(
        line for name in extras.keys() - {"dev", "benchmarks"} for line in extras[name]
    )
    imported = imported_by("core/**/*.py", "pages/*.py", "app.py")
    assert imported - needed - optional == set()
    assert needed - imported == set()
    checks = imported_by("tests/**/*.py", "benchmarks/**/*.py")
    assert checks - needed - optional - for_checks == set()
