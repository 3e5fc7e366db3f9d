"""The secrets that keep other accounts on this computer out of the dashboard and the service."""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

from casekin.errors import CasekinError
from casekin.project.home import data_folder
from casekin.writing import replacing

_TOKEN = re.compile(r"[0-9a-f]{48}")


def token_path(server: str) -> Path:
    return data_folder() / f"{server}-token"


def new_token() -> str:
    return secrets.token_hex(24)


def kept_token(server: str) -> str:
    """The token in the server's file, which is made anew if anybody else could have read it."""
    path = token_path(server)
    with suppress(OSError, ValueError):
        if _is_private(path) and _TOKEN.fullmatch(token := path.read_text().strip()):
            return token
    write_private(path, token := new_token())
    return token


def write_private(path: Path, text: str) -> None:
    """Write a file in the data folder that only its owner can read."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(text.encode())
    except OSError:
        raise CasekinError(
            f"{path} cannot be written. Set CASEKIN_HOME to a folder that you can write to."
        ) from None


def _is_private(path: Path) -> bool:
    """On Windows the user's profile keeps others out, and a file's mode says nothing."""
    status = path.stat()
    return os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o077)
