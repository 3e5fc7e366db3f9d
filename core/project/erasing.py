"""Takes one patient out of the cases, the learned distance, the feedback and the history."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from sqlite3 import Connection
from typing import Any

import numpy as np

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import plain
from casekin.cases.interpreting import check_usable
from casekin.errors import CasekinError
from casekin.progress import Progress, part, silent
from casekin.project.feedback import Mark
from casekin.project.history import patient_details
from casekin.project.project import Conflict, Project
from casekin.project.state import Change, State
from casekin.project.steering import steered_recipe, unsteered_recipe
from casekin.retrieval.matcher import learn

ERASED = "(erased)"
_SAME_PATIENT = 0.9  # the share of equal values at which a typed-in patient is taken for the case
_SHORT_NUMBER = re.compile(r"\d{1,3}")


@dataclass(frozen=True, eq=False)
class Erasure:
    cases: CaseBase
    rows: Ints
    """All of one patient's cases."""

    @classmethod
    def of(cls, cases: CaseBase, name: str, *, by_patient: bool = False) -> "Erasure":
        """The patient of the case ``name`` or, ``by_patient``, with it in the patient column."""
        column = cases.schema.with_role("patient")
        if not by_patient:
            row = cases.row_of(name)
        elif column is None or not (own := cases.frame[column].astype("str") == name).any():
            raise CasekinError(f'{cases.name} has no patient "{name}". Give the id of a case.')
        else:
            row = int(own.to_numpy().argmax())
        rows = np.flatnonzero(cases.patients == cases.patients[row])
        if len(rows) == len(cases):
            raise CasekinError("This is the project's only patient. Delete the project instead.")
        return cls(cases, rows)

    @cached_property
    def ids(self) -> set[str]:
        return set(self.cases.ids[self.rows])

    @cached_property
    def remaining(self) -> CaseBase:
        """Categories, notes and remarks on cells can each give a patient away."""
        cases = self.cases.take(np.delete(np.arange(len(self.cases)), self.rows))
        frame, columns = cases.frame.copy(deep=False), []
        for column in cases.schema.columns:
            if column.kind == "category":
                frame[column.name] = frame[column.name].cat.remove_unused_categories()
                used = tuple(frame[column.name].cat.categories)
                codes = tuple(pair for pair in column.codes if pair[1] not in self._own_words)
                column = replace(column, categories=used, codes=codes)
            columns.append(column)
        marks = {
            name: {one: text for one, text in typed.items() if one not in self.ids}
            for name, typed in cases.marks.items()
        }
        schema = replace(cases.schema, columns=tuple(columns))
        name = self._without_words(cases.name)
        return replace(cases, frame=frame, schema=schema, marks=marks, warnings=(), name=name)

    def is_patient(self, patient: Mapping[str, Any]) -> bool:
        """Whether a query, as the history holds it, was about this patient."""
        values = patient.get("values", {})
        if patient["id"] in self.ids or self._own_words & {patient["id"], *values.values()}:
            return True
        for stored in self._values:
            shared = values.keys() & stored.keys()
            same = sum(_is_same(values[name], stored[name]) for name in shared)
            if same and same >= _SAME_PATIENT * len(shared):
                return True
        return False

    def spares(self, mark: Mark) -> bool:
        return self.ids.isdisjoint(mark.stored_ids) and not self.is_patient(
            patient_details(mark.patient)
        )

    def scrub(self, connection: Connection) -> None:
        for browser, patient in connection.execute("SELECT * FROM patients").fetchall():
            if self._mentions(patient) or self.is_patient(json.loads(patient)):
                connection.execute("DELETE FROM patients WHERE browser = ?", [browser])
        for number, text in connection.execute("SELECT number, details FROM history").fetchall():
            if (scrubbed := json.dumps(self._entry(json.loads(text)))) != text:
                row = scrubbed, number
                connection.execute("UPDATE history SET details = ? WHERE number = ?", row)
        (name,) = connection.execute("SELECT value FROM about WHERE key = 'name'").fetchone()
        name = json.dumps(self._without_words(json.loads(name)))
        connection.execute("UPDATE about SET value = ? WHERE key = 'name'", [name])

    def _entry(self, details: dict[str, Any]) -> dict[str, Any]:
        """That something was done, by whom and when, stays on record."""
        patient = details.get("patient")
        if isinstance(patient, dict) and self.is_patient(patient):
            return {"patient": ERASED}
        if "neighbours" in details:
            gone = {"id": ERASED, "distance": None, "outcome": ""}
            listed = [gone if one["id"] in self.ids else one for one in details["neighbours"]]
            details = details | {"neighbours": listed}
        return {key: self._value(key, value) for key, value in details.items()}

    def _value(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._value(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._value(key, item) for item in value]
        if not isinstance(value, str):
            return value
        if key in ("id", "ids", "case", "farther"):
            return ERASED if value in self.ids else value
        return self._without_words(value, numbers_too=key == "reason")

    def _mentions(self, text: str) -> bool:
        return self._without_words(text) != text

    def _without_words(self, text: str, numbers_too: bool = False) -> str:
        """An id such as 12 is looked for in people's own words only, not in every count."""
        for word, pattern in self._patterns.items():
            if numbers_too or not _SHORT_NUMBER.fullmatch(word):
                text = pattern.sub(ERASED, text)
        return text

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        words = sorted(self.ids | self._own_words, key=len, reverse=True)
        return {
            w: re.compile(rf"(?<![^\W_]){re.escape(w)}(?![^\W_])", re.IGNORECASE) for w in words
        }

    @cached_property
    def _own_words(self) -> set[str]:
        """The text that this patient has and no other, but for short codes such as a stage."""
        words: set[str] = set()
        for column in self.cases.schema.columns:
            if column.kind in ("category", "text") and column.role != "id":
                cells = self.cases.frame[column.name]
                own = set(cells.take(self.rows).dropna())
                others = cells.drop(index=self.rows)
                own -= set(others[others.isin(own)].unique())
                words |= {word for word in own if len(word) > 3 or column.role == "patient"}
        return words

    @cached_property
    def _values(self) -> list[dict[str, Any]]:
        names = [column.name for column in self.cases.schema.features]
        records = self.cases.frame.take(self.rows)[names].to_dict("records")
        return [{k: plain(v) for k, v in one.items() if plain(v) is not None} for one in records]


def erase(project: Project, erasure: Erasure, progress: Progress = silent) -> State:
    """Relearns without the patient, and drops the earlier steps, which all hold them."""
    base = project.state
    if erasure.cases is not base.cases:
        raise Conflict(project.about.name)
    state = State(erasure.remaining, feedback=base.feedback.only(erasure.spares))
    if base.matcher is not None:
        state = _relearned(state, base, progress)
    progress(1.0)
    project.rewrite(base, Change(state, "erase", {"cases": len(erasure.rows)}), erasure.scrub)
    return state


def _relearned(state: State, base: State, progress: Progress) -> State:
    """The erasure goes ahead even if what is left is too little to learn from."""
    assert base.matcher is not None
    try:
        check_usable(state.cases)
        recipe = unsteered_recipe(base.matcher.recipe)
        matcher = learn(state.cases, recipe, part(progress, 0, 0.5))
        matcher.complete(part(progress, 0.5, 0.8))
        if base.matcher.recipe.steering:
            feedback = state.feedback
            matcher = matcher.adjusted(steered_recipe(matcher, feedback.kept, feedback.emphasis))
        return state.under(matcher, part(progress, 0.8, 1))
    except CasekinError:
        return state


def _is_same(typed: Any, stored: Any) -> bool:
    if isinstance(typed, str) or isinstance(stored, str):
        return bool(typed == stored)
    return math.isclose(typed, stored, rel_tol=1e-4)  # as pages round it
