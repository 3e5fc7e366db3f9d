"""The traces of a patient who was asked about, and never became one of the cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.project.history import patient_label
from casekin.project.project import Project
from casekin.project.traces import Likeness, Traces, agreeing, is_nameless

_LISTED = 5
_MANY_VALUES = 5  # that two entries must share before they are likely to be of one person
_MOST = 0.7


@dataclass(frozen=True, eq=False)
class AskedTraces(Traces):
    name: str = ""
    """Empty for a patient who was typed in with no id."""
    typed: tuple[Mapping[str, Any], ...] = ()
    """The values that they were entered with."""

    @cached_property
    def ids(self) -> set[str]:
        return {self.name} - {""}

    def texts(self, column: str) -> list[str]:
        return [one[column] for one in self.typed if isinstance(one.get(column), str)]

    def likeness(self, patient: Mapping[str, Any]) -> Likeness:
        values = patient.get("values", {})
        if self.name in (patient["id"], values.get(self.cases.schema.with_role("patient"))):
            return Likeness.CERTAIN
        if not is_nameless(patient["id"]):  # an id of their own makes them somebody else
            return Likeness.NONE
        found = max((_by_values(values, own) for own in self.typed), default=Likeness.NONE)
        return min(found, Likeness.LIKELY) if self.name else found


def typed_patients(project: Project, entries: int | None = None) -> dict[str, dict[str, Any]]:
    """Those who were entered by their values, latest first, by their label in the history."""
    asked = [entry.details.get("patient") for entry in islice(project.latest_entries(), entries)]
    typed = [one for one in asked if isinstance(one, dict) and one.get("values")]
    return {patient_label(one): one for one in typed}


def asked_traces(
    project: Project, cases: CaseBase, name: str, words: tuple[str, ...]
) -> AskedTraces | None:
    """``name`` is an id, or a label of the history such as ``new-1 #6aca``, or its ``#6aca``."""
    none, column = np.empty(0, np.int64), cases.schema.with_role("patient")
    found = {
        label: one
        for label, one in typed_patients(project).items()
        if name in (one["id"], one["values"].get(column), label)
        or label.startswith((f"{name} (", f"{one['id']} {name} ("))
    }
    if not found:
        return AskedTraces(cases, none, words, name) if _is_listed(project, name) else None
    first, typed = next(iter(found.values())), tuple(one["values"] for one in found.values())
    if not is_nameless(first["id"]) or name == first["values"].get(column):
        named = name if name == first["values"].get(column) else first["id"]
        return AskedTraces(cases, none, words, named, typed)
    if len(found) > 1:
        raise CasekinError(
            f'{len(found):,} typed-in patients are called "{name}". Name one as the history does, '
            f'by the "#" and the four signs after it: {"; ".join(list(found)[:_LISTED])}.'
        )
    return AskedTraces(cases, none, words, "", typed)


def _is_listed(project: Project, name: str) -> bool:
    """As a case whose addition was undone may still be."""
    for entry in project.latest_entries():
        named = [entry.details.get("patient"), *entry.details.get("neighbours", ())]
        if any(isinstance(one, dict) and one["id"] == name for one in named):
            return True
    return False


def _by_values(values: Mapping[str, Any], own: Mapping[str, Any]) -> Likeness:
    shared, same = values.keys() & own.keys(), agreeing(values, own)
    if len(same) == len(values) == len(own):
        return Likeness.CERTAIN
    if len(same) >= max(_MANY_VALUES, _MOST * len(shared)):
        return Likeness.LIKELY
    return Likeness.POSSIBLE if same and len(same) == len(shared) else Likeness.NONE
