"""Encoding from the command line: a progress bar, and the question before a download."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import typer

from casekin.cli.output import progress_bar
from casekin.progress import Progress
from casekin.sources.scans.reporting import reporting

T = TypeVar("T")


def asking_to_download(read: Callable[[], T]) -> T:
    """Only at a terminal is the user asked."""
    from casekin.pretrained import NotDownloaded

    try:
        return read()
    except NotDownloaded as error:
        if not (sys.stdin.isatty() and typer.confirm(f"{error.text} Download it?", err=True)):
            raise
        error.model.download()
        return asking_to_download(read)


@contextmanager
def showing_encoding() -> Iterator[None]:
    """A bar for each column, for as long as it is being encoded."""
    with ExitStack() as stack:
        bars: list[Progress] = []

        def report(done: float) -> None:
            if not bars:
                bars.append(stack.enter_context(progress_bar("Encoding")))
            bars[0](done)
            if done == 1:
                stack.close()
                bars.clear()

        with reporting(report):
            yield
