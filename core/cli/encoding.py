"""Encoding from the command line: a progress bar, and the question before a download."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

import typer

from casekin.cli.output import progress_bar
from casekin.progress import Progress
from casekin.scans.encoding import reporting
from casekin.scans.hub import NotDownloaded

T = TypeVar("T")


def encoding(read: Callable[[], T]) -> T:
    """Only at a terminal is the user asked for a download."""
    try:
        return _shown(read)
    except NotDownloaded as error:
        if not (sys.stdin.isatty() and typer.confirm(f"{error.text} Download it?", err=True)):
            raise
        error.model.download()
        return encoding(read)


def _shown(read: Callable[[], T]) -> T:
    """The bar appears only if there is something to encode."""
    with ExitStack() as stack:
        bars: list[Progress] = []

        def report(done: float) -> None:
            if not bars:
                bars.append(stack.enter_context(progress_bar("Encoding")))
            bars[0](done)

        with reporting(report):
            return read()
