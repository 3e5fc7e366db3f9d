import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import casekin

PROGRAM = """
import sys
sys.meta_path[:] = [one for one in sys.meta_path if "_frozen" in one.__module__]  # not the checkout
{first}
import numba.core.config, casekin.retrieval.ties
print(casekin.__file__, numba.core.config.CACHE_DIR, sep="\\n")
"""


@pytest.mark.parametrize(("first", "named"), [("import casekin", False), ("import numba", True)])
def test_kernels_load_where_neither_the_package_nor_home_can_be_written(tmp_path, first, named):
    """A file stands where each folder would be made, which stops even an administrator."""
    package = tmp_path / "casekin"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(casekin.__file__).parent, package, ignore=ignore)
    for source in package.rglob("*.py"):
        source.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "CASEKIN_HOME")}
    env |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    env |= {"CASEKIN_HOME": str(tmp_path / "data")} if named else {}
    command = [sys.executable, "-c", PROGRAM.format(first=first)]
    found, cache = subprocess.check_output(command, cwd=tmp_path, env=env, text=True).splitlines()
    assert Path(found).parent == package
    assert cache and Path(cache).exists() == named == Path(cache).is_relative_to(tmp_path)
