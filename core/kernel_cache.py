"""Where numba keeps compiled code if neither the package nor the user's home can be written to."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def provide() -> None:
    """Numba refuses to define a cached kernel unless one of its folders can be written to."""
    if os.environ.get("NUMBA_CACHE_DIR") or _can_write(Path(__file__).parent / "__pycache__"):
        return
    import platformdirs

    if _can_write(platformdirs.user_cache_path("numba", appauthor=False)):
        return
    # The cache is code, so it is never looked for in a folder that others could have filled.
    home = os.environ.get("CASEKIN_HOME")
    if home and _can_write(Path(home, "compiled")):
        folder = str(Path(home, "compiled").absolute())
    else:
        folder = tempfile.mkdtemp(prefix="casekin-compiled-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = folder
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
