"""Finding stored cases, and laying them out for reading."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show


def mentioning(cases: CaseBase, text: str) -> Bools:
    """The cases with ``text`` in their id, or in a column of categories or text."""
    found = pd.Series(cases.ids, dtype="str").str.contains(text, case=False, regex=False).to_numpy()
    for column in cases.schema.columns:
        if column.kind in ("category", "text"):
            cells = cases.frame[column.name].str.contains(text, case=False, regex=False, na=False)
            found = found | cells.to_numpy(dtype=bool)
    return found


def among(cases: CaseBase, name: str, values: Collection[str | None]) -> Bools:
    """None stands for a blank."""
    cells = cases.frame[name]
    return (cells.isin(values) | (cells.isna() & (None in values))).to_numpy()


def between(cases: CaseBase, name: str, low: float | None, high: float | None) -> Bools:
    limits = -np.inf if low is None else low, np.inf if high is None else high
    return cases.frame[name].between(*limits).to_numpy()


def laid_out(cases: CaseBase, rows: Ints, names: Sequence[str]) -> pd.DataFrame:
    """Indexed by id. A marked cell is as it was typed, which makes its column text."""
    frame = cases.frame[list(names)].take(rows).set_axis(pd.Index(cases.ids[rows], dtype="str"))
    for name in cases.marks.keys() & set(names):
        column, marks = cases.schema.by_name[name], cases.marks[name]
        frame[name] = [marks.get(case) or show(column, cell) for case, cell in frame[name].items()]
    return frame
