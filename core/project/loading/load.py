"""The cases before and after a load, side by side."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase


@dataclass(frozen=True, eq=False)
class Load:
    """``after`` has the ``kept`` rows of ``before``, in their order, and then the new cases."""

    before: CaseBase
    after: CaseBase
    kept: Ints
    updates: dict[str, Ints]
    """By column, the rows of ``after`` that had another value before."""
    absent: tuple[str, ...] = ()
    """The columns in use that the source should have had, and lacks."""
    records: tuple[int, int] = (0, 0)
    """How many timed records come, and how many go. A corrected one does both."""

    @property
    def new(self) -> Ints:
        return np.arange(len(self.kept), len(self.after))

    @property
    def deleted(self) -> int:
        return len(self.before) - len(self.kept)

    @cached_property
    def updated(self) -> Ints:
        return self.rows_updated(list(self.updates))

    @property
    def changes(self) -> bool:
        return bool(len(self.new) or len(self.updated) or self.deleted or any(self.records))

    def rows_updated(self, names: list[str]) -> Ints:
        rows = [self.updates[name] for name in names if name in self.updates]
        return np.unique(np.concatenate([np.empty(0, np.int64), *rows]))
