"""The one writer of files that the user names: whole or not at all, and never over their data."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from casekin.errors import CasekinError

SQLITE = b"SQLite format 3\0"
PROJECT_SUFFIX = ".casekin"


@dataclass(frozen=True)
class _Run:
    """One command or, outside any, the whole Python program."""

    named: list[Path] = field(default_factory=list)
    """Whatever the command line could mean as a path, once for each time that it is given."""
    read: set[Path] = field(default_factory=set)
    listeners: list[Callable[[Path], None]] = field(default_factory=list)


_PROGRAM = _Run()
_COMMAND: ContextVar[_Run | None] = ContextVar("command", default=None)


@contextmanager
def command_line(arguments: Iterable[str]) -> Iterator[None]:
    """Around a command. An output that it names a second time, under any option, is an input."""
    words = [{one, one.partition("=")[2], one.rpartition("=")[2]} - {""} for one in arguments]
    token = _COMMAND.set(_Run([Path(word) for some in words for word in some]))
    try:
        yield
    finally:
        _COMMAND.reset(token)


def note_input(path: Path) -> None:
    """Keep outputs off a file that is being read."""
    (_COMMAND.get() or _PROGRAM).read.add(path.absolute())


def after_writing(listener: Callable[[Path], None]) -> None:
    """Tell ``listener`` of each file that the present command writes."""
    if run := _COMMAND.get():
        run.listeners.append(listener)


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once it is whole. Only its owner can read it."""
    path, run = Path(path), _COMMAND.get() or _PROGRAM
    try:
        if path.exists() and not path.is_file():  # a folder, or a device such as standard output
            with path.open("wb") as file:
                yield file
        else:
            _check_replaceable(path, run)
            with replacing(path) as file:
                yield file
                _check_replaceable(path, run)  # the work may have read it, or taken a long time
    except OSError as error:
        raise CasekinError(
            f"{path} cannot be written: {error.strerror}. Choose another place."
        ) from None
    for listener in run.listeners:
        listener(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The same with no checks, for Casekin's own files. It raises OSError."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        Path(draft).replace(path.resolve())
    finally:
        Path(draft).unlink(missing_ok=True)


def _check_replaceable(path: Path, run: _Run) -> None:
    if path.suffix.lower() == PROJECT_SUFFIX:
        cause = "is the name of a project"
    elif not path.exists():
        return
    elif _is_database(path):
        cause = "is a project or a database"
    elif _times_among(path, run.named) > 1 or _times_among(path, run.read):
        cause = "is one of the input files"
    else:
        return
    raise CasekinError(f"{path} {cause}, and was left as it is. Choose another name to write to.")


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SQLITE)) == SQLITE


def _times_among(path: Path, others: Iterable[Path]) -> int:
    """Links count. Unlike pathlib, os.path takes a word that is too long for a name as absent."""
    return sum(os.path.exists(one) and path.samefile(one) for one in list(others))  # noqa: PTH110
