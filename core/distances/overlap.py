"""The gap between two sets of codes, from an inverted index.

Their likeness is Tversky's (1977) ratio: the weight of the terms that they share, over a mean of
what each weighs in all. The patient's own terms count most in that mean, so a case loses little
by having been described at greater length.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from casekin.arrays import Array, Floats, Ints
from casekin.distances.base import Points
from casekin.distances.differences import STEPS
from casekin.preparation.training import SetFeature, Training
from casekin.preparation.vocabulary import ABSENT, CODE, Vocabulary, bags_of, terms_of
from casekin.storable import storable

_PATIENT = 0.75
_CONTRADICTION = 0.1  # of a finding's weight, where one has it and the other had it ruled out
_OPPOSITE = {CODE: ABSENT, ABSENT: CODE}
_SAMPLE = 300
_LEAST_SPREAD = 0.1


class CodePostings:
    """For each term, the cases that have it. Its size follows the codes recorded."""

    def __init__(self, vocabulary: Vocabulary, texts: Sequence[str]) -> None:
        self._vocabulary = vocabulary
        terms, bags = bags_of(vocabulary.coding, texts)
        self._numbers = {term: number for number, term in enumerate(terms)}
        self._totals = ((1 - _PATIENT) * (bags @ vocabulary.weights(terms))).astype(np.float32)
        by_term = bags.tocsc()
        self._starts, self._cases = by_term.indptr.astype(np.int64), by_term.indices.astype("u4")

    def add_gaps(self, sums: Array, text: str, weight: float) -> None:
        """Add ``weight`` times each case's gap from 0 to 1. A blank case gets nothing."""
        terms = terms_of(self._vocabulary.coding, text)
        weights = self._vocabulary.weights(terms).tolist()
        asked = list(zip(terms, weights, strict=True))
        if self._vocabulary.coding.absent:
            asked += [
                (_OPPOSITE[term[0]] + term[1:], -_CONTRADICTION * own)
                for term, own in asked
                if term[0] in _OPPOSITE
            ]
        found = np.array([(self._numbers[t], own) for t, own in asked if t in self._numbers])
        numbers, worth = found.reshape(-1, 2).T
        index = self._starts, self._cases, self._totals
        own = np.float32(_PATIENT * sum(weights))
        _add_gaps(sums, numbers.astype(int), worth.astype("f4"), own, np.float32(weight), *index)

    def gaps(self, text: str) -> Floats:
        """To each case; NaN for a blank one."""
        sums = np.zeros(len(self._totals), np.uint32)
        self.add_gaps(sums, text, 2**20)
        return np.where(self._totals > 0, sums / 2**20, np.nan)


@njit(nogil=True, cache=True, error_model="numpy")
def _add_gaps(
    sums: Array,
    terms: Ints,
    worth: Array,
    own: np.float32,
    weight: np.float32,
    starts: Ints,
    cases: Array,
    totals: Array,
) -> None:
    shared = np.zeros(len(totals), np.float32)
    for place, term in enumerate(terms):
        for case in cases[starts[term] : starts[term + 1]]:
            shared[case] += worth[place]
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    for case in range(len(totals)):
        gap = min(max(one - shared[case] / (own + totals[case]), zero), one)
        sums[case] += np.uint32(np.int32(weight * gap + half if totals[case] > zero else zero))


@storable("compared-set")
@dataclass(frozen=True, eq=False)
class ComparedSet:
    """A set of codes in a weighted mean difference. Its first feature carries its whole weight."""

    name: str
    features: Ints
    vocabulary: Vocabulary
    usual: float
    """The mean gap between strangers, which a blank costs."""
    spread: float
    """The standard deviation of those gaps."""

    @property
    def stretch(self) -> float:
        """Most sets share little, so their gaps vary less than those of a column as far apart."""
        return max(self.usual / np.sqrt(2) / max(self.spread, _LEAST_SPREAD), 1.0)

    @property
    def blank_steps(self) -> int:
        return max(round(self.usual * STEPS), 1)


class SetIndex:
    """Stored cases' sets, in the order of ``rows``. ``places`` are those of their weights."""

    def __init__(
        self, sets: Sequence[ComparedSet], places: Ints, cases: Points, rows: Ints | slice
    ) -> None:
        texts = [cases[self.key(number)][rows] for number in range(len(sets))]
        self.size = len(texts[0]) if sets else 0
        self._places = places.tolist()
        self._postings = [
            CodePostings(one.vocabulary, own.tolist()) for one, own in zip(sets, texts, strict=True)
        ]

    @staticmethod
    def key(number: int) -> str:
        """Under which ``Points`` hold a set."""
        return f"set{number}"

    def add(self, sums: Array, queries: Points, query: int, weights: Array) -> None:
        """Add one query's weighted gaps, in the steps of ``differences``."""
        for number, (place, postings) in enumerate(zip(self._places, self._postings, strict=True)):
            if weight := int(weights[place]):
                postings.add_gaps(sums, queries[self.key(number)][query], weight * STEPS)

    def sums(self, queries: Points, weights: Array) -> Array:
        """Queries by cases, or by none if there are no sets."""
        sums = np.zeros((len(weights), self.size), np.uint32)
        for query in range(len(weights) if self.size else 0):
            self.add(sums[query], queries, query, weights[query])
        return sums


def compared_sets(training: Training) -> tuple[ComparedSet, ...]:
    return tuple(map(_compared, training.sets))


def _compared(feature: SetFeature) -> ComparedSet:
    texts = feature.texts[feature.texts != ""]
    texts = texts[:: 1 + len(texts) // _SAMPLE].tolist()
    usual, spread = 1.0, 1.0
    if len(texts) > 1:
        postings = CodePostings(feature.vocabulary, texts)
        gaps = np.array([postings.gaps(text) for text in texts])[~np.eye(len(texts), dtype=bool)]
        gaps = np.nan_to_num(gaps, nan=1.0)
        usual, spread = float(gaps.mean()), float(gaps.std())
    return ComparedSet(feature.name, feature.features, feature.vocabulary, usual, spread)


def pooled(amounts: Floats, sets: Sequence[ComparedSet], power: float = 1.0) -> Floats:
    """With what each set's features have in its first. ``power`` 2 adds them as variances."""
    amounts = amounts.copy()
    for one in sets:
        whole = np.sum(amounts[one.features] ** power) ** (1 / power)
        amounts[one.features] = 0
        amounts[one.features[0]] = whole
    return amounts


def stretches(width: int, sets: Sequence[ComparedSet]) -> Floats:
    """For each feature; 1 but for the sets."""
    factors = np.ones(width)
    factors[[one.features[0] for one in sets]] = [one.stretch for one in sets]
    return factors


def closest_sets(feature: SetFeature, patients: Ints, asking: int, count: int) -> Ints:
    """For the first cases, the rows of other patients' most alike sets in order, and then -1."""
    postings = CodePostings(feature.vocabulary, feature.texts.tolist())
    closest = np.full((min(asking, len(patients)), count), -1)
    for row, text in enumerate(feature.texts[:asking].tolist()):
        gaps = postings.gaps(text)
        rows = np.flatnonzero((gaps < 1) & (patients != patients[row]))
        if len(rows) > count:
            rows = rows[np.argpartition(gaps[rows], count)[:count]]
        closest[row, : len(rows)] = rows[np.argsort(gaps[rows], kind="stable")]
    return closest
