"""The patient's note beside a similar case's."""

import math
from collections import Counter
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from casekin.cases.casebase import CaseBase
from casekin.reading.queries import Patient
from casekin.sources.encoded.previews import note_in
from casekin.sources.notes.passages import Passage, shared_passages
from casekin.sources.notes.words import wording

if TYPE_CHECKING:
    from casekin.answer.answer import Answer

_SAMPLE = 500
_COUNTS: WeakKeyDictionary[CaseBase, dict[str, Counter[str]]] = WeakKeyDictionary()


def patient_note(answer: "Answer", source: str) -> str:
    patient = answer.question.patient
    if (note := note_in(answer.query.attachments, source)) is not None:
        return note
    if isinstance(patient, Patient):
        return str(patient.values.get(source, ""))
    return stored_note(answer.cases, source, answer.cases.row_of(patient)) if patient else ""


def stored_note(cases: CaseBase, source: str, row: int) -> str:
    note = cases.frame[source].iloc[row]
    return note if isinstance(note, str) else ""


def passages(answer: "Answer", source: str, row: int, most: int) -> list[Passage]:
    """Words count by how rare they are among the stored notes, whichever encoder is in use."""
    cases = answer.cases
    known = _COUNTS.setdefault(cases, {})
    if source not in known:
        notes = sorted(cases.frame[source].dropna())
        notes = notes[:: 1 + len(notes) // _SAMPLE]
        known[source] = Counter(term for note in notes for term in {"", *wording(note).split()})
    counts = known[source]  # the empty term counts the notes

    def rarity(term: str) -> float:
        return math.log((2 + counts[""]) / (1 + counts[term]))

    return shared_passages(
        patient_note(answer, source), stored_note(cases, source, row), rarity, most
    )
