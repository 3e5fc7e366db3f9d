"""What commands print. Results go to standard output; notes and progress to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from casekin.cli.streams import inert, terminal
from casekin.notices import Notice
from casekin.progress import Progress, silent
from casekin.writing import writing as writing


def print_json(document: Any) -> None:
    print(json.dumps(_strict(document), allow_nan=False))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def with_flag(notice: Notice) -> str:
    return notice.with_flags


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(Text(inert(str(name))), overflow="fold")
    for row in rows:
        table.add_row(*(Text(inert(_shown(_strict(cell)))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200, color_system=None).print(table)


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    _announce_compiling()
    if not terminal().isatty():
        yield silent
        return
    from rich.console import Console
    from rich.progress import Progress as ProgressBar

    console = Console(file=terminal())
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda done: bar.update(task, completed=done)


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
