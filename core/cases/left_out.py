"""The rows that were not at risk at their index time. They are kept, as that time can be moved."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Array, Floats, Ints
from casekin.cases.attachments import Attachments, taken
from casekin.storable import storable


@storable("left-out")
@dataclass(frozen=True, eq=False, repr=False)
class LeftOut:
    """``frame``, ``ids``, ``marks`` and ``attachments`` are as for ``CaseBase``."""

    frame: pd.DataFrame
    ids: Array
    reasons: Array
    """Each is worded to follow a count, as in "had died before the index time"."""
    before: Floats
    """How many of the cases came before each row in the file."""
    marks: dict[str, dict[str, str]]
    attachments: Attachments

    @property
    def counts(self) -> list[tuple[str, int]]:
        return Counter(self.reasons.tolist()).most_common()

    def take(self, rows: Ints) -> "LeftOut | None":
        """Nothing of the other rows remains, not even a category."""
        if not len(rows):
            return None
        frame, ids = self.frame.take(rows).reset_index(drop=True), self.ids[rows]
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
        kept = set(ids)
        marks = {n: {i: t for i, t in own.items() if i in kept} for n, own in self.marks.items()}
        marks = {name: own for name, own in marks.items() if own}
        attachments = taken(self.attachments, rows)
        return LeftOut(frame, ids, self.reasons[rows], self.before[rows], marks, attachments)

    def without(self, ids: Collection[str]) -> "LeftOut | None":
        gone = pd.Index(self.ids, dtype=object).isin(ids)
        return self.take(np.flatnonzero(~gone)) if gone.any() else self
