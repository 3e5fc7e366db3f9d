"""Tells when numba compiles, which it does only for a kernel that it has not cached."""

import math
import time
from collections.abc import Callable

from numba.core import event

NOTICE = "Casekin is compiling itself for this computer. Only the first start does so."


class Compiling(event.Listener):
    def __init__(self, at_first: Callable[[], None] = lambda: None) -> None:
        self._at_first = at_first
        self._depth = 0
        self._ended = -math.inf

    def on_start(self, happening: event.Event) -> None:
        if self._depth == 0 and self._ended == -math.inf:
            self._at_first()
        self._depth += 1

    def on_end(self, happening: event.Event) -> None:
        self._depth -= 1
        self._ended = time.monotonic()

    def lately(self) -> bool:
        return self._depth > 0 or time.monotonic() - self._ended < 2

    def listen(self) -> "Compiling":
        event.register("numba:compile", self)
        return self
