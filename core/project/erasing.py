"""Takes one patient out of the cases, the learned distance, the feedback and the history."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

import numpy as np

from casekin.answer.question import patient_to_json
from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.progress import Progress, part, silent
from casekin.project import entries
from casekin.project.database import Store
from casekin.project.erased import Erased
from casekin.project.feedback import Mark
from casekin.project.history import Entry, values_text
from casekin.project.project import Conflict, Project
from casekin.project.state import Change, State
from casekin.project.steering import steered_recipe, unsteered_recipe
from casekin.project.traces import ERASED, Likeness, Traces
from casekin.reading.usable import check_usable
from casekin.retrieval.matcher import learn
from casekin.sources.records.leaving import forgetting
from casekin.tables.text import counted

_TYPED = ("reason", "file", "name")  # the details that are in people's own words
_ONE_SITTING = timedelta(minutes=30)
_VALUES_SHOWN = 8


@dataclass(frozen=True)
class Doubt:
    """Something in the history that may or may not be about the patient."""

    subject: str
    """Its key in ``Erasure.decided``."""
    text: str
    suggested: bool
    """Whether it is erased unless the user decides otherwise."""


@dataclass(frozen=True)
class ErasurePreview:
    emptied: list[Entry]
    edited: list[Entry]
    """Entries about others, which lose an id or a name."""
    marks: int
    doubts: list[Doubt]

    @property
    def summary(self) -> str:
        return (
            f"History entries emptied: {len(self.emptied):,}. Entries that lose an id or a name: "
            f"{len(self.edited):,}. Marks removed: {self.marks:,}."
        )


@dataclass(frozen=True, eq=False)
class Erasure:
    traces: Traces
    cases: CaseBase
    """As they are stored now. The traces may come from an earlier step."""
    rows: Ints
    """All of one patient's, among ``cases``."""
    decided: Mapping[str, bool] = field(default_factory=dict)
    """By the subject of a doubt, whether to erase it."""

    def __post_init__(self) -> None:
        if len(self.rows) == len(self.cases):
            raise CasekinError("This is the project's only patient. Delete the project instead.")

    @classmethod
    def of(cls, cases: CaseBase, name: str) -> "Erasure":
        """The patient of the stored case ``name``."""
        rows = np.flatnonzero(cases.patients == cases.patients[cases.row_of(name)])
        return cls(Traces(cases, rows), cases, rows)

    @property
    def whereabouts(self) -> str:
        """Where the patient is, if that is not simply among the cases."""
        if left_out := len(self.traces.rows) and len(self.traces.ids) - len(self.rows):
            return (
                f"The patient has {counted(left_out, 'case')} that a correction left out, or that "
                "was not at risk, which the file still holds. Erasing removes all of them."
            )
        return "" if len(self.rows) else "The patient is in the history, and not among the cases."

    @cached_property
    def remaining(self) -> CaseBase:
        """Categories, notes and remarks on cells can each give a patient away."""
        cases = forgetting(self.cases, self.traces.ids)
        cases = cases.take(np.delete(np.arange(len(self.cases)), self.rows))
        cases, own = cases.without_unused_levels(), self.traces.own_texts
        columns = tuple(
            replace(c, codes=tuple(pair for pair in c.codes if pair[1] not in own.get(c.name, ())))
            for c in cases.schema.columns
        )
        marks = {
            name: {one: text for one, text in typed.items() if one not in self.traces.ids}
            for name, typed in cases.marks.items()
        }
        schema = replace(cases.schema, columns=columns)
        name = self._value("name", cases.name)
        return replace(cases, schema=schema, marks=marks, warnings=(), name=name)

    def preview(self, project: Project) -> ErasurePreview:
        """What erasing would do, with the open doubts settled as suggested."""
        past, marks = project.entries()[::-1], project.state.feedback.marks
        doubts = [*self._doubtful_patients(past, marks), *self._doubtful_words(past)]
        settled = self.settling(doubts)
        after = [(entry, settled._entry(entry.details)) for entry in past]
        changed = [(entry, details) for entry, details in after if details != entry.details]
        return ErasurePreview(
            [entry for entry, details in changed if details.get("patient") == ERASED],
            [entry for entry, details in changed if details.get("patient") != ERASED],
            sum(not settled.spares(mark) for mark in marks),
            doubts,
        )

    def settling(self, doubts: list[Doubt]) -> "Erasure":
        suggested = {doubt.subject: doubt.suggested for doubt in doubts}
        return replace(self, decided={**suggested, **self.decided})

    def spares(self, mark: Mark) -> bool:
        named = not self.traces.ids.isdisjoint(mark.stored_ids)
        return not (named or self._is_patient(patient_to_json(mark.patient)))

    def scrub(self, store: Store) -> None:
        questions = entries.read_questions(store)
        store.execute("DELETE FROM patients")
        for browser, question in questions.items():
            asked = question if "patient" in question else {"patient": question}
            if self._entry(asked) == asked:
                entries.write_question(store, browser, question)
        entries.rewrite_entries(store, self._entry)
        (name,) = store.execute("SELECT value FROM about WHERE key = 'name'").fetchone()
        name = json.dumps(self._value("name", json.loads(name)))
        store.execute("UPDATE about SET value = ? WHERE key = 'name'", [name])

    def _doubtful_patients(self, past: list[Entry], marks: tuple[Mark, ...]) -> list[Doubt]:
        asked: dict[str, tuple[dict[str, Any], list[Entry]]] = {}
        for entry in past:
            if isinstance(patient := entry.details.get("patient"), dict):
                asked.setdefault(_subject(patient), (patient, []))[1].append(entry)
        for patient in (patient_to_json(mark.patient) for mark in marks):
            asked.setdefault(_subject(patient), (patient, []))
        likeness = {subject: self.traces.likeness(asked[subject][0]) for subject in asked}
        certain = [e for one in asked if likeness[one] is Likeness.CERTAIN for e in asked[one][1]]
        return [
            Doubt(
                subject,
                _described(patient, own),
                likeness[subject] is Likeness.LIKELY or _lead_up_to(own, certain),
            )
            for subject, (patient, own) in asked.items()
            if likeness[subject] in (Likeness.POSSIBLE, Likeness.LIKELY)
        ]

    def _doubtful_words(self, past: list[Entry]) -> list[Doubt]:
        doubts = {}
        for entry in past:
            patient = entry.details.get("patient")
            if isinstance(patient, dict) and self.traces.likeness(patient) is Likeness.CERTAIN:
                continue
            for text in (entry.details[key] for key in _TYPED if key in entry.details):
                if parts := self.traces.telling_words(self.traces.without_words(text, True)):
                    words = " and ".join(f'"{word}"' for word in parts)
                    told = f'{words} in "{text}" ({entry.who}, {entry.when})'
                    doubts[text] = Doubt(text, told, suggested=True)
        return list(doubts.values())

    def _is_patient(self, patient: Mapping[str, Any]) -> bool:
        likeness = self.traces.likeness(patient)
        if likeness in (Likeness.NONE, Likeness.CERTAIN):
            return likeness is Likeness.CERTAIN
        return self.decided.get(_subject(patient), likeness is Likeness.LIKELY)

    def _entry(self, details: dict[str, Any]) -> dict[str, Any]:
        """That something was done, by whom and when, stays on record."""
        patient = details.get("patient")
        if isinstance(patient, dict) and self._is_patient(patient):
            return {"patient": ERASED}
        if "neighbours" in details:
            gone = {"id": ERASED, "distance": None, "outcome": ""}
            listed = [
                gone if one["id"] in self.traces.ids else one for one in details["neighbours"]
            ]
            details = details | {"neighbours": listed}
        return {key: self._value(key, value) for key, value in details.items()}

    @cached_property
    def _own_levels(self) -> set[str]:
        columns = self.traces.cases.schema.by_name
        named = self.traces.own_texts.items()
        own = [texts for name, texts in named if columns[name].role in ("outcome", "treatment")]
        return set().union(*own) - {"id", "values"}

    def _value(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            # A key may be a class that only this patient had.
            kept = (name for name in value if name not in self._own_levels)
            return {name: self._value(name, value[name]) for name in kept}
        if isinstance(value, list):
            return [self._value(key, item) for item in value]
        if not isinstance(value, str):
            return value
        if key in ("id", "ids", "case", "farther"):
            return ERASED if value in self.traces.ids else value
        text = self.traces.without_words(value, numbers_too=key == "reason")
        if key in _TYPED and self.decided.get(value, True):
            return self.traces.without_telling_words(text)
        return text


def prepare_erasure(
    project: Project, erasure: Erasure, progress: Progress = silent
) -> Callable[[], None]:
    """Relearns without the patient. What it gives saves that in place of every earlier step."""
    base = project.state
    if erasure.cases is not base.cases:
        raise Conflict(project.title)
    erasure = erasure.settling(erasure.preview(project).doubts)
    state = State(
        erasure.remaining,
        feedback=base.feedback.only(erasure.spares),
        erased=_remembering(base.erased, erasure),
    )
    if not len(erasure.traces.rows) and state.feedback == base.feedback:
        # Nothing was learned from a patient who was only asked about.
        state = replace(base, erased=state.erased)
    elif base.matcher is not None:
        state = _relearned(state, base, progress)
    progress(1.0)
    change = Change(state, "erase", {"cases": len(erasure.rows)})
    return partial(project.erase, base, change, erasure.scrub)


def _remembering(erased: Erased, erasure: Erasure) -> Erased:
    traces = erasure.traces
    if traces.later_ids:
        erased = erased.adding(erasure.cases, erasure.rows)
    if len(traces.rows):
        return erased.adding(traces.cases, traces.rows)
    return erased.naming((role, name) for name in traces.ids for role in ("id", "patient"))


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
        return state.under(matcher, part(progress, 0.8, 1)).at_level_of(base)
    except CasekinError:
        return state


def _subject(patient: Mapping[str, Any]) -> str:
    return json.dumps([patient["id"], patient.get("values")], sort_keys=True)


def _lead_up_to(own: list[Entry], certain: list[Entry]) -> bool:
    """A form is filled in field by field, and each step is looked up."""
    return bool(own) and all(
        any(
            later.who == entry.who
            and timedelta(0) <= later.time - entry.time <= _ONE_SITTING
            and _values(entry).items() <= _values(later).items()
            for later in certain
            if later.number > entry.number
        )
        for entry in own
    )


def _values(entry: Entry) -> dict[str, Any]:
    return entry.details["patient"].get("values", {})


def _described(patient: Mapping[str, Any], own: list[Entry]) -> str:
    listed = values_text(patient["values"], _VALUES_SHOWN)
    where = f"{own[0].who}, {own[0].when}" if own else "in a mark"
    times = f"; {counted(len(own), 'time')}" if own[1:] else ""
    return f'The patient "{patient["id"]}", entered as {listed} ({where}{times})'
