"""Finding stored cases, and laying them out for reading."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.derived.base import free_name
from casekin.cases.display import show
from casekin.tables.text import as_text


def mentioning(cases: CaseBase, text: str) -> Bools:
    """The cases with ``text`` in their id, or in a column of categories or text."""
    found = pd.Series(cases.ids, dtype="str").str.contains(text, case=False, regex=False).to_numpy()
    for column in cases.schema.columns:
        if column.kind in ("category", "text") and not column.packed:
            cells = cases.frame[column.name]
            named = [level for level, label in column.level_labels if text.lower() in label.lower()]
            holds = cells.str.contains(text, case=False, regex=False, na=False) | cells.isin(named)
            found = found | holds.to_numpy(dtype=bool)
    return found


def among(cases: CaseBase, name: str, values: Collection[str | None]) -> Bools:
    """None stands for a blank."""
    cells = cases.frame[name]
    return (cells.isin(values) | (cells.isna() & (None in values))).to_numpy()


def between(cases: CaseBase, name: str, low: float | None, high: float | None) -> Bools:
    limits = -np.inf if low is None else low, np.inf if high is None else high
    return cases.frame[name].between(*limits).to_numpy()


def laid_out(cases: CaseBase, rows: Ints, names: Sequence[str]) -> pd.DataFrame:
    """For the screen, indexed by id: levels by their labels, and numbers that sort as numbers.

    What was typed in a marked cell, such as ``<5``, stands in a column of its own beside it.
    """
    frame = _some(cases, rows, names)
    for name in names:
        column = cases.schema.by_name[name]
        if column.level_labels:
            frame[name] = [show(column, value) for value in frame[name]]
        marks = cases.marks.get(name, {})
        if column.kind != "text" and any(typed := [marks.get(one, "") for one in frame.index]):
            title = free_name(f"{name} as typed", frame.columns)
            frame.insert(list(frame.columns).index(name) + 1, title, typed)
    return frame


def exported(cases: CaseBase, rows: Ints) -> pd.DataFrame:
    """For a file that reads back alike: every digit, and a marked cell as it was typed."""
    frame = _some(cases, rows, [c.name for c in cases.schema.columns if not c.packed])
    for name in cases.marks.keys() & set(frame.columns):
        marks = cases.marks[name]
        frame[name] = [marks.get(case) or as_text(cell) for case, cell in frame[name].items()]
    return frame


def _some(cases: CaseBase, rows: Ints, names: Sequence[str]) -> pd.DataFrame:
    return cases.frame[list(names)].take(rows).set_axis(pd.Index(cases.ids[rows], dtype="str"))
