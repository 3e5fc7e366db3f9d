"""A table of visits that was not named as one."""

import re

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.tables.table import Note
from casekin.tables.text import counted, fold_name

_TIME_NAME = re.compile(r"visit|date|day|week|month|year|time|start")


def unnamed_visits(cases: CaseBase) -> list[Note]:
    """For a time-to-event outcome: whether later rows are given the follow-up of the first."""
    timing, patients = cases.schema.timing, cases.patients
    repeated = int(np.sum(np.bincount(patients) > 1))
    if not repeated or (timing and timing.start == "column"):
        return []
    likely = likely_visits(cases)
    text = (
        f"There are several rows for {counted(repeated, 'patient')}. If they are visits, the "
        "follow-up still counts from its own start and not from each visit, so a late visit looks "
        "far safer than it is. Name the column with the time of each visit"
    )
    text += f', perhaps "{likely[0]}".' if likely else "."
    return [Note(text, "visit", asks=True)]


def likely_visits(cases: CaseBase) -> list[str]:
    """The columns whose name is that of a time, and that differ in each of a patient's rows."""
    return [
        column.name
        for column in cases.schema.columns[:2000]
        if column.role in ("feature", "shown") and column.kind in ("number", "date")
        if column.kind == "date" or _TIME_NAME.search(fold_name(column.name))
        if cases.frame[column.name].groupby(cases.patients).nunique().sum() > 0.9 * len(cases)
    ]
