"""Who hears of the progress of encoding, wherever in the reading of a table it happens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from casekin.progress import Progress, silent

T = TypeVar("T")

_LISTENER: ContextVar[tuple[Progress, bool]] = ContextVar("encoding", default=(silent, False))


@contextmanager
def reporting(progress: Progress, remember: bool = False) -> Iterator[None]:
    """Each column that is encoded within reports to ``progress``, and can be cancelled by it.

    What was uploaded is cached only with ``remember``, so by default it leaves nothing on disk.
    """
    token = _LISTENER.set((progress, remember))
    try:
        yield
    finally:
        _LISTENER.reset(token)


def remembering() -> bool:
    return _LISTENER.get()[1]


def reported(items: Sequence[T], counted: bool = True) -> Iterator[T]:
    """One patient's scan or note is no long job. What is not ``counted`` can only be cancelled."""
    progress = _LISTENER.get()[0] if len(items) > 1 else silent
    for done, item in enumerate(items):
        progress(counted * done / len(items))
        yield item
    progress(float(counted))
