"""Finds the patient to erase, wherever the project still holds them."""

from itertools import chain

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.project.erasing import Erasure
from casekin.project.only_asked import asked_traces
from casekin.project.project import Project
from casekin.project.traces import Traces, rows_named
from casekin.sources.records.columns import fact_column
from casekin.sources.records.leaving import rejoined


def erasure_in(project: Project, name: str, by_patient: bool, words: tuple[str, ...]) -> Erasure:
    """Among all the rows; else in the steps that undo would bring back; else in the history."""
    cases = project.state.cases
    if fact_column(cases.schema.columns, "visit") and " at " not in name:
        by_patient = True  # it is no visit's name
    here = rows_named(cases, name, by_patient)
    if found := _left_out(project, name, by_patient, here):
        earlier, there = found
        here = here if len(here) else _same_patient(cases, earlier, there)
        now = Traces(cases, here)
        texts = (text for texts in now.own_texts.values() for text in texts)
        traces = Traces(earlier, there, (*words, *texts), later_ids=frozenset(now.ids))
        return Erasure(traces, cases, here)
    if not len(here) and (asked := asked_traces(project, cases, name, words)):
        return Erasure(asked, cases, here)
    if not len(here):
        what = "patient" if by_patient else "case"
        raise CasekinError(
            f'{cases.name} has no {what} "{name}", and nobody was looked up under that name. '
            "Ids are matched exactly as typed."
        )
    return Erasure(Traces(cases, here, words), cases, here)


def _left_out(
    project: Project, name: str, by_patient: bool, here: Ints
) -> tuple[CaseBase, Ints] | None:
    """The earlier cases with most rows of the patient that are gone now, and their rows there."""
    cases, most, found = project.state.cases, 0, None
    for earlier in map(rejoined, chain(project.earlier_cases(), [cases])):
        if earlier.schema.with_role("id") != cases.schema.with_role("id"):
            continue  # the same id would mean another case
        there = rows_named(earlier, name, by_patient)
        there = there if len(there) else _same_patient(earlier, cases, here)
        if earlier.schema.with_role("patient") != cases.schema.with_role("patient"):
            there = np.flatnonzero(earlier.ids == name)  # what grouped the rows was no patient
        if (gone := len(set(earlier.ids[there]) - set(cases.ids))) > most:
            most, found = gone, (earlier, there)
    return found


def _same_patient(cases: CaseBase, other: CaseBase, rows: Ints) -> Ints:
    """The rows of ``cases`` that belong to the patient who has ``rows`` in ``other``."""
    shared = pd.Index(cases.ids, dtype=object).isin(other.ids[rows])
    return np.flatnonzero(np.isin(cases.patients, cases.patients[shared]))
