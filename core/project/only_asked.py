"""Erasing a patient who was asked about under an id, and never became one of the cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from casekin.errors import CasekinError
from casekin.project.erasing import Erasure
from casekin.project.project import Project
from casekin.project.traces import Likeness, Traces


@dataclass(frozen=True, eq=False)
class _AskedTraces(Traces):
    name: str = ""

    @cached_property
    def ids(self) -> set[str]:
        return {self.name}

    def likeness(self, patient: Mapping[str, Any]) -> Likeness:
        person = patient.get("values", {}).get(self.cases.schema.with_role("patient"))
        return Likeness.CERTAIN if self.name in (patient["id"], person) else Likeness.NONE


def erasure_in(project: Project, name: str, by_patient: bool, words: tuple[str, ...]) -> Erasure:
    """Of a stored patient or, failing that, of one whom only the history knows."""
    cases = project.state.cases
    try:
        return Erasure.of(cases, name, by_patient=by_patient, words=words)
    except CasekinError:
        column = cases.schema.with_role("patient")
        stored = name in cases.ids or (column and (cases.frame[column].astype("str") == name).any())
        traces = _AskedTraces(cases, np.empty(0, np.int64), words, name)
        asked = (entry.details.get("patient") for entry in project.latest_entries())
        if stored or not any(traces.likeness(one) for one in asked if isinstance(one, dict)):
            raise
        return Erasure(traces)
