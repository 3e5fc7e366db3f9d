"""How long work reports its progress and learns that it was cancelled."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Takes the share of the work that is done. It may raise ``Cancelled`` to stop the work."""


class Cancelled(Exception):
    """The user stopped the work."""


def silent(done: float) -> None:
    """Report to nobody."""


def part(progress: Progress, start: float, stop: float) -> Progress:
    """Report a step that covers ``start`` to ``stop`` of the whole work."""
    return lambda done: progress(start + done * (stop - start))
