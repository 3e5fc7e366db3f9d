"""Writes a file that the user named, whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from casekin.errors import CasekinError


@contextmanager
def writing(
    path: str | os.PathLike[str], *, inputs: Iterable[Path | None] = ()
) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once it is whole. Only its owner can read it."""
    path = Path(path)
    try:
        if path.exists() and any(p and p.exists() and path.samefile(p) for p in inputs):
            raise CasekinError(
                f"{path} is one of the input files. Choose another name to write to."
            )
        if path.exists() and not path.is_file():  # a folder, or a device such as standard output
            with path.open("wb") as file:
                yield file
            return
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
            Path(draft).replace(path.resolve())
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise CasekinError(
            f"{path} cannot be written: {error.strerror}. Choose another place."
        ) from None
