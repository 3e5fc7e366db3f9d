"""Tells when a new patient is a stored one, who must not become their own neighbour."""

from dataclasses import dataclass, field
from math import isnan
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numba import njit

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.notices import Notice
from casekin.retrieval.matcher import Matcher

_SAMPLE = 500
_ROUNDING = 1e-7  # of a feature's range: a spreadsheet copies fewer digits than a float holds
_SAME_PERSON = 0.5  # of the gap to a typical stranger
_BY_CHANCE = 0.02
_HELD_OUT = "That case is left out, and the answer comes from a model that never saw it."


@dataclass(eq=False)
class _Records:
    """The stored cases' codes, arranged for finding one of them."""

    codes: Codes
    row_of_id: dict[str, int]
    sample: Codes
    spreads: Floats
    varied: Ints
    """The features, those with the most distinct values first."""
    _sorted: dict[int, tuple[Ints, Floats]] = field(default_factory=dict)
    _twinned: dict[bytes, float] = field(default_factory=dict)

    @classmethod
    def of(cls, matcher: Matcher) -> "_Records":
        codes = matcher.codes
        sample = codes[matcher.cases.id_ranks % (1 + len(codes) // _SAMPLE) == 0]
        distinct = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
        spreads = np.maximum(np.ma.masked_invalid(sample).std(axis=0).filled(1.0), _ROUNDING)
        spreads[matcher.encoding.categorical] = 1.0
        row_of_id = {case: row for row, case in enumerate(matcher.cases.ids.tolist())}
        return cls(codes, row_of_id, sample, spreads, np.argsort(-distinct, kind="stable"))

    def copies(self, patient: Floats) -> Ints:
        """The rows that have every one of the patient's values."""
        first = next((f for f in self.varied if not isnan(patient[f])), None)
        if first is None:
            return self.varied[:0]
        if first not in self._sorted:
            order: Ints = np.argsort(self.codes[:, first])
            self._sorted[first] = order, self.codes[order, first]
        order, values = self._sorted[first]
        low, high = values.searchsorted((patient[first] - _ROUNDING, patient[first] + _ROUNDING))
        return _agreeing(self.codes, order[low:high], patient) if low < high else order[:0]

    def is_distinctive(self, patient: Floats, patients: Ints) -> bool:
        """Whether another person is unlikely to have these very values."""
        given = ~np.isnan(patient)
        equal = (np.abs(self.sample[:, given] - patient[given]) <= _ROUNDING).sum(axis=0)
        expected = np.log(len(patients)) + np.log((equal + 1) / (len(self.sample) + 1)).sum()
        return expected < np.log(_BY_CHANCE) and self._twin_share(given, patients) <= _BY_CHANCE

    def is_same_person(self, patient: Floats, row: int) -> bool:
        """A person who is measured again stays much nearer to their record than strangers are."""
        shared = ~np.isnan(patient - self.codes[row])
        if not shared.any():
            return True
        cases = np.vstack([self.codes[row], self.sample])[:, shared]
        gaps = np.minimum(np.abs(cases - patient[shared]) / self.spreads[shared], 1)
        means = np.ma.masked_invalid(gaps).mean(axis=1)
        return bool(means[0] <= _SAME_PERSON * np.ma.median(means))

    def _twin_share(self, given: Bools, patients: Ints) -> float:
        """How often two stored people agree in these features. Correlated ones often do."""
        if (key := given.tobytes()) not in self._twinned:
            values = self.codes[np.unique(patients, return_index=True)[1]][:, given]
            values = pd.DataFrame(values[~np.isnan(values).any(axis=1)])
            self._twinned[key] = values.duplicated().sum() / max(len(values), 1)
        return self._twinned[key]


@njit(nogil=True, cache=True)
def _agreeing(codes: Codes, rows: Ints, patient: Floats) -> Ints:
    agreeing, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        for feature, value in enumerate(patient):
            if value == value and not abs(codes[row, feature] - value) <= _ROUNDING:
                break
        else:
            agreeing[count] = row
            count += 1
    return agreeing[:count]


_RECORDS: WeakKeyDictionary[Matcher, _Records] = WeakKeyDictionary()


def recognise(
    matcher: Matcher, patient_id: str, codes: Floats, person: object
) -> tuple[int, list[Notice]]:
    """The stored row to hold out, or -1. ``person`` is the value of the patient column, if any."""
    cases = matcher.cases
    if not pd.isna(person) and (row := matcher.row_of_patient.get(person)) is not None:
        text = f'Patient "{person}" is already stored. Their own cases are left out.'
        return row, [Notice("already-stored", text)]
    if (records := _RECORDS.get(matcher)) is None:
        records = _RECORDS[matcher] = _Records.of(matcher)

    notices = []
    if (row := records.row_of_id.get(patient_id)) is not None:
        if records.is_same_person(codes, row):
            text = f'This patient is already stored as case "{patient_id}". {_HELD_OUT}'
            return row, [Notice("already-stored", text)]
        text = (
            f'A stored case has the same id, "{patient_id}", but clearly other values, so it is '
            "taken to be another patient. Check the id."
        )
        notices += [Notice("same-id", text)] * cases.has_ids  # row numbers are only labels
    if len(copies := records.copies(codes)) and records.is_distinctive(codes, cases.patients):
        row = int(copies[cases.id_ranks[copies].argmin()])
        text = f'These values are exactly those of the stored case "{cases.ids[row]}". {_HELD_OUT}'
        return row, [*notices, Notice("already-stored", text)]
    return -1, notices
