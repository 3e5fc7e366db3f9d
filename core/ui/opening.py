"""Hands the file named on the command line to the first browser that calls, and to no other."""

from collections.abc import Callable

from casekin.project.workspace import Workspace

_WAITING: list[Callable[[Workspace], object]] = []


def offer(open_in: Callable[[Workspace], object]) -> None:
    _WAITING.append(open_in)


def take_offer(workspace: Workspace) -> None:
    try:
        open_in = _WAITING.pop()
    except IndexError:
        return
    open_in(workspace)
