"""Tells when a new patient is a stored one, who must not become their own neighbour."""

from dataclasses import dataclass, field
from math import isnan
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numba import njit

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.cases.derived.course import Course
from casekin.cases.schema import Column
from casekin.cases.units import is_age
from casekin.notices import Notice
from casekin.retrieval.matcher import Matcher

_SAMPLE = 500
_NOISE = 1e-7  # of a feature's range: a spreadsheet copies fewer digits than a float holds
_SAME_PERSON = 0.5  # of the gap to a typical stranger
_FEWEST_TO_TELL = 3  # fields, to tell that a stored id is on another person
_MOST_ADDED = 0.25  # of a patient's values, which their stored case may lack
_BY_CHANCE = 0.02
_MOST_TRIED = 5
_HELD_OUT = "That case is left out, and the answer comes from a model that never saw it."


@dataclass(eq=False)
class _Stored:
    """The stored cases' codes, arranged for finding one of them."""

    codes: Codes
    patients: Ints
    row_of_id: dict[str, int]
    sample: Codes
    spreads: Floats
    varied: Ints
    """The features, those with the most distinct values first."""
    scales: Floats
    """By feature: the value at code 0, the span to code 1, and how it may have been shortened."""
    lasting: Bools
    """The features that do not come from records, and so do not change with the next one."""
    _sorted: dict[int, tuple[Ints, Floats]] = field(default_factory=dict)
    _rivals: dict[tuple[bytes, bool], Ints] = field(default_factory=dict)
    _twinned: dict[tuple[bytes, bool, bytes], float] = field(default_factory=dict)

    @classmethod
    def of(cls, matcher: Matcher) -> "_Stored":
        codes, cases, encoding = matcher.codes, matcher.cases, matcher.encoding
        sample = codes[cases.id_ranks % (1 + len(codes) // _SAMPLE) == 0]
        distinct = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
        spreads = np.maximum(np.ma.masked_invalid(sample).std(axis=0).filled(1.0), _NOISE)
        spreads[encoding.categorical] = 1.0
        columns = [cases.schema.by_name[name] for name in encoding.names]
        ways = np.where(encoding.named, list(map(_shortening, columns)), _NEVER)
        span = np.where(encoding.high > encoding.low, encoding.high - encoding.low, 1.0)
        return cls(
            codes,
            cases.patients,
            {case: row for row, case in enumerate(cases.ids.tolist())},
            sample,
            spreads,
            np.lexsort((-distinct, np.isnan(sample).mean(axis=0) > _MOST_ADDED)),
            np.array([encoding.low, span, ways]),
            np.array([not isinstance(column.derivation, Course) for column in columns]),
        )

    def copied(self, patient: Floats, id_ranks: Ints) -> int:
        """The row that the values were copied from, whole or rounded, or -1.

        It agrees with the patient in so much that another person would not do so by chance.
        """
        first = next((f for f in self.varied if not isnan(patient[f])), None)
        if first is None:
            return -1
        if first not in self._sorted:
            order: Ints = np.argsort(self.codes[:, first])
            self._sorted[first] = order, self.codes[order, first]
        order, values = self._sorted[first]
        low, high = _unrounded(patient, self.scales)
        start, stop, blank = values.searchsorted((low[first], high[first], np.inf))
        rows = _agreeing(self.codes, np.concatenate([order[start:stop], order[blank:]]), low, high)
        if not len(rows):
            return -1
        exact = np.abs(self.codes[rows] - patient) <= _NOISE
        for place in np.lexsort((id_ranks[rows], -exact.sum(axis=1)))[:_MOST_TRIED]:
            shared = ~np.isnan(self.codes[rows[place]] - patient)
            ends = np.where(exact[place], [patient - _NOISE, patient + _NOISE], [low, high])
            # A copy of a thin record has its very blanks, which few other people have.
            same_blanks = np.array_equal(np.isnan(self.codes[rows[place]]), np.isnan(patient))
            if self._is_distinctive(shared, ends[0, shared], ends[1, shared], same_blanks):
                return int(rows[place])
        return -1

    def is_same_person(self, patient: Floats, row: int, has_ids: bool) -> bool:
        """A person who is measured again stays much nearer to their record than strangers are."""
        shared = ~np.isnan(patient - self.codes[row]) & (self.lasting | (not has_ids))
        if shared.sum() < (_FEWEST_TO_TELL if has_ids else 1):
            return True
        cases = np.vstack([self.codes[row], self.sample])[:, shared]
        gaps = np.minimum(np.abs(cases - patient[shared]) / self.spreads[shared], 1)
        means = np.ma.masked_invalid(gaps).mean(axis=1)
        return bool(means[0] <= _SAME_PERSON * np.ma.median(means))

    def _is_distinctive(self, shared: Bools, low: Floats, high: Floats, same_blanks: bool) -> bool:
        """Whether another person is unlikely to lie between these ends in all these features.

        With ``same_blanks``, that person must also have nothing else recorded.
        """
        sample, key = self.sample[:, shared], (shared.tobytes(), same_blanks)
        within = ((sample >= low) & (sample <= high)).sum(axis=0)
        chance = np.log((within + 1) / ((~np.isnan(sample)).sum(axis=0) + 1)).sum()
        if key not in self._rivals:
            known = ~np.isnan(self.codes)
            able = (known == shared).all(axis=1) if same_blanks else known[:, shared].all(axis=1)
            self._rivals[key] = np.flatnonzero(able).astype(np.int32)
        rivals = self._rivals[key]
        if np.log(len(rivals)) + chance >= np.log(_BY_CHANCE):
            return False
        # Features that go together make twins more often than their frequencies suggest.
        if (exact := (*key, (high - low).astype(np.float32).tobytes())) not in self._twinned:
            rivals = rivals[np.unique(self.patients[rivals], return_index=True)[1]]
            cells = np.round(self.codes[np.ix_(rivals, shared)] / (high - low))
            self._twinned[exact] = float(pd.DataFrame(cells).duplicated().mean())
        return self._twinned[exact] <= _BY_CHANCE


_NEVER, _ROUNDED, _CUT, _TO_THE_DAY = range(4)


def _shortening(column: Column) -> int:
    """An age is also given in completed years, and a date without its time."""
    if column.kind == "number":
        return _CUT if is_age(column.label or column.name) else _ROUNDED
    return _TO_THE_DAY if column.kind == "date" else _NEVER


@njit(nogil=True, cache=True)
def _unrounded(patient: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """The codes between which each value lay before it was shortened to the digits that it has."""
    low, high = patient - _NOISE, patient + _NOISE
    for feature, code in enumerate(patient):
        zero, span, way = scales[:, feature]
        if code != code or way == _NEVER:
            continue
        value = abs(zero + code * span)
        # The zeros that end a whole number may be rounding too, after its first two digits.
        step = 1.0 if way == _TO_THE_DAY else 10 ** np.floor(np.log10(max(value, 10.0)) - 1)
        while abs(value - step * np.rint(value / step)) > 1e-11 * (value + span + abs(zero)):
            step /= 10
        low[feature] -= step / span / 2
        high[feature] += step / span * (0.5 if way == _ROUNDED else 0.999)
    return low, high


@njit(nogil=True, cache=True)
def _agreeing(codes: Codes, rows: Ints, low: Floats, high: Floats) -> Ints:
    agreeing, count = np.empty(len(rows), np.int64), 0
    most = _MOST_ADDED * np.sum(low == low)
    for row in rows:
        lacking = 0
        for feature, value in enumerate(codes[row]):
            lacking += value != value and low[feature] == low[feature]
            if value < low[feature] or value > high[feature] or lacking > most:
                break
        else:
            agreeing[count] = row
            count += 1
    return agreeing[:count]


_STORED: WeakKeyDictionary[Matcher, _Stored] = WeakKeyDictionary()


def recognise(
    matcher: Matcher, patient_id: str, codes: Floats, person: object, is_stored: bool = False
) -> tuple[int, list[Notice]]:
    """The stored row to hold out, or -1. ``person`` is the value of the patient column, if any.

    ``is_stored`` says that the patient began as the stored case of that id.
    """
    cases = matcher.cases
    if not pd.isna(person) and (row := matcher.row_of_patient.get(person)) is not None:
        text = f'Patient "{person}" is already stored. Their own cases are left out.'
        return row, [Notice("already-stored", text)]
    if (stored := _STORED.get(matcher)) is None:
        stored = _STORED[matcher] = _Stored.of(matcher)

    notices = []
    if (row := stored.row_of_id.get(patient_id)) is not None:
        if is_stored or stored.is_same_person(codes, row, cases.has_ids):
            text = f'This patient is already stored as case "{patient_id}". {_HELD_OUT}'
            return row, [Notice("already-stored", text)]
        text = (
            f'A stored case has the same id, "{patient_id}", but clearly other values, so it is '
            "taken to be another patient. Check the id."
        )
        notices += [Notice("same-id", text)] * cases.has_ids  # row numbers are only labels
    if (row := stored.copied(codes, cases.id_ranks)) >= 0:
        how = "a rounding of" if (np.abs(codes - stored.codes[row]) > _NOISE).any() else "exactly"
        text = f'These values are {how} those of the stored case "{cases.ids[row]}". {_HELD_OUT}'
        return row, [*notices, Notice("already-stored", text)]
    return -1, notices
