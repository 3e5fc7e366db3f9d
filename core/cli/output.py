"""What commands print. Results go to standard output; notes and progress to standard error."""

import json
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from rich.console import Console
from rich.progress import Progress as ProgressBar
from rich.table import Table
from rich.text import Text

from casekin.errors import CasekinError
from casekin.progress import Progress


def print_json(document: Any) -> None:
    print(json.dumps(_strict(document), allow_nan=False))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(str(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(_strict(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    _announce_compiling()
    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def writing(path: Path, *, inputs: Iterable[Path | None] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once it is whole. Only its owner can read it."""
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


@cache
def _announce_compiling() -> None:
    from casekin.compiling import NOTICE, Compiling

    Compiling(lambda: print_notes([NOTICE])).listen()


def _shown(cell: Any) -> str:
    if cell is None:
        return ""
    return f"{round(cell, 4):.10g}" if isinstance(cell, float) else str(cell)


def _strict(value: Any) -> Any:
    """``value`` in plain Python types, with None for whatever JSON has no number for."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
