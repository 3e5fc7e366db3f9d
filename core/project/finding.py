"""Finds the patient to erase, wherever the project still holds them."""

import numpy as np

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.project.erasing import Erasure
from casekin.project.only_asked import asked_traces
from casekin.project.project import Project
from casekin.project.traces import Traces, rows_named


def erasure_in(project: Project, name: str, by_patient: bool, words: tuple[str, ...]) -> Erasure:
    """Among the cases; else in the steps that undo would bring back; else in the history."""
    cases = project.state.cases
    here = rows_named(cases, name, by_patient)
    for earlier in project.earlier_cases():
        there = _same_patient(earlier, cases, here)
        there = there if len(there) else rows_named(earlier, name, by_patient)
        if len(there) > len(here):  # a correction has left some or all of their rows out
            here = here if len(here) else _same_patient(cases, earlier, there)
            return Erasure(Traces(earlier, there, words), cases, here)
    if not len(here) and (traces := asked_traces(project, cases, name, words)):
        return Erasure(traces, cases, here)
    if not len(here):
        what = "patient" if by_patient else "case"
        raise CasekinError(
            f'{cases.name} has no {what} "{name}", and nobody was looked up under that name. '
            "Ids are matched exactly as typed."
        )
    return Erasure(Traces(cases, here, words), cases, here)


def _same_patient(cases: CaseBase, other: CaseBase, rows: Ints) -> Ints:
    """The rows of ``cases`` that belong to the patient who has ``rows`` in ``other``."""
    shared = np.isin(cases.ids, other.ids[rows]) & (cases.has_ids == other.has_ids)
    return np.flatnonzero(np.isin(cases.patients, cases.patients[shared]))
