"""Plain resemblance as a rank: the share of all pairs of cases that are closer.

It is Gower's distance over the patient's features, with two changes. Numbers are scaled robustly,
and a blank in a stored case costs its expected difference from the patient.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from casekin.arrays import Array, Bools, Codes, Floats, Ints
from casekin.distances.base import ANY_OUTCOME, Distance, Model, Origin, Points, Searcher, joined
from casekin.distances.recipe import Recipe
from casekin.preparation.components import Components, fit_components
from casekin.preparation.scaling import Scaling, fit_scaling
from casekin.preparation.training import Training, columns_of
from casekin.progress import Progress
from casekin.storable import storable
from casekin.threads import blocks, map_threads, one_blas_thread

WIDE = 200
"""With more features than this, cases are also compared by their patterns and profiles."""
SAMPLE_SEED = 0  # of the folds and samples; a recipe's seed draws only trees and the lots of ties

# Differences are whole steps in 16 bits, many cases to one instruction.
_STEPS = 255
_FEATURES_A_SUM = 2**16 // _STEPS
_PROFILE_STEPS = 127
_BINS = 1024
_BLOCK_CELLS = 200_000


class Columns(NamedTuple):
    """Stored cases with the case as the last axis, so that a query reads memory in order."""

    steps: Array
    doubts: Array
    gappy: Bools
    """The features that some case lacks."""
    profiles: Array

    @classmethod
    def of(cls, cases: Points) -> "Columns":
        steps, doubts, profiles = (cases[key].T.copy() for key in ("steps", "doubts", "profile"))
        return cls(steps, doubts, doubts.any(axis=1), profiles)


@storable("expected-resemblance")
@dataclass(frozen=True, eq=False)
class Resemblance(Model):
    scaling: Scaling
    components: Components
    features: Ints
    """Those that some selection uses."""
    rivals: Array
    """For each of ``features``, how many other levels a category has; 0 for a number."""
    used: Bools
    """Selections by ``features``. A query is compared on one selection."""
    curves: Floats
    """Selections by the mean difference from 0 to 1: what that difference costs, from 0 to 1."""
    profile_curve: Floats
    """The same for the angle between two profiles; empty unless the cohort is wide."""
    pattern_curves: Floats | None = None
    """Selections by the same, for the angle over the selected features; None unless wide."""

    def place(self, codes: Codes, origin: Origin) -> Points:
        return self.place_scaled(self.scaling.apply(codes))

    def place_scaled(self, scaled: Floats) -> Points:
        def place_block(rows: slice) -> Points:
            guesses, doubts = self.components.expected(scaled[rows])
            steps, doubts = _in_steps(scaled[rows], guesses, doubts, self.features, self.rivals)
            profile = np.empty((len(steps), 0))
            if len(self.profile_curve):
                profile = np.rint(self.components.profiles(scaled[rows]) * _PROFILE_STEPS)
            return {"steps": steps, "doubts": doubts, "profile": profile.astype(np.int8)}

        some = blocks(len(scaled), _BLOCK_CELLS // scaled.shape[1]) or [slice(0)]
        return joined(map_threads(place_block, some))

    def distances(self, queries: Points, cases: Points) -> Floats:
        return self.searcher(cases).distances(queries)

    def add_costs(
        self, sums: Floats, weight: float, queries: Points, selections: Array, cases: Columns
    ) -> None:
        """Add ``weight`` times the cost to ``sums``, queries by cases; NaN if nothing is shared."""
        patterns = self.pattern_curves
        share = weight if patterns is None else weight / 3
        asked = self.used[selections] & (queries["doubts"] == 0)
        gaps = (queries["steps"], asked, self.rivals, cases.steps, cases.doubts, cases.gappy)
        _add_differences(sums, share, self.curves, selections, *gaps)
        if patterns is None:
            return
        for query, row in enumerate(sums):
            angles = _profile_angles(queries["profile"][query], cases.profiles)
            _add(row, share, self.profile_curve, angles)
            angles = self.pattern_angles(queries["steps"][query], asked[query], cases)
            _add(row, share, patterns[selections[query]], angles)

    def pattern_angles(self, steps: Array, asked: Bools, cases: Columns) -> Floats:
        numbers = np.flatnonzero(asked & (self.rivals == 0))
        return _pattern_angles(steps, numbers, self._centres, cases.steps, cases.doubts)

    @cached_property
    def _centres(self) -> Array:
        """The average case in steps. It means nothing for a category."""
        blank = np.full((1, len(self.scaling.categorical)), np.nan, np.float32)
        return self.place_scaled(blank)["steps"][0]

    def relevance(self) -> Floats:
        relevance = np.zeros(len(self.scaling.categorical))
        relevance[self.features] = self.used[-1]
        return relevance

    def searcher(self, cases: Points) -> Searcher:
        return _ResemblanceSearcher(self, cases)


class _ResemblanceSearcher(Searcher):
    model: Resemblance

    @cached_property
    def _columns(self) -> Columns:
        return Columns.of(self.cases)

    def distances(self, queries: Points) -> Floats:
        """The square of the cost, which puts an average pair near the middle of 0 to 1."""
        costs = np.zeros((len(queries["steps"]), len(self.cases["steps"])))
        self.model.add_costs(costs, 1.0, queries, np.zeros(len(costs), np.uint8), self._columns)
        return np.square(costs, out=costs)


def fit_resemblance(scaled: Training, scaling: Scaling, used: Bools) -> Resemblance:
    """``scaled`` holds codes under ``scaling``, and ``used`` is selections by all features."""
    with one_blas_thread():
        components = fit_components(scaled, SAMPLE_SEED)
    width = used.shape[1]
    features = np.flatnonzero(used.any(axis=0))
    levels = np.bincount(components.sources, minlength=width)
    rivals = np.where(scaled.categorical, np.maximum(levels - 1, 1), 0).astype(np.uint8)[features]
    used = np.ascontiguousarray(columns_of(used, features))
    model = Resemblance(
        scaling, components, features, rivals, used, np.zeros(0), np.zeros(int(width > WIDE))
    )

    sample = np.random.default_rng(SAMPLE_SEED).permutation(len(scaled))[:2000]
    points = model.place_scaled(scaled.codes[sample])
    cases = Columns.of(points)
    asking = min(len(sample), int(np.clip(20_000 / used[0].sum(), 20, 500)))

    def differences_from(row: int, asked: Bools) -> Floats:
        compared = np.flatnonzero(asked)
        totals, shares = differences(points["steps"][row], compared, rivals, *cases[:3])
        return np.where(shares, totals / (max(len(compared), 1) * _STEPS), np.nan)

    def patterns_from(row: int, asked: Bools) -> Floats:
        return model.pattern_angles(points["steps"][row], asked, cases)

    def profiles_from(row: int, asked: Bools) -> Floats:
        return _profile_angles(points["profile"][row], cases.profiles)

    def curves(gaps_from: Callable[[int, Bools], Floats], selections: Bools) -> Floats:
        found = []
        for asked in selections[:, None] & (points["doubts"][:asking] == 0):
            gaps = np.array([gaps_from(row, own) for row, own in enumerate(asked)])
            np.fill_diagonal(gaps, np.nan)
            found.append(_curve(gaps[~np.isnan(gaps)]))
        return np.array(found)

    if width <= WIDE:  # every selection holds every feature
        return replace(model, curves=curves(differences_from, used[:1]).repeat(len(used), axis=0))
    return replace(
        model,
        curves=curves(differences_from, used),
        profile_curve=curves(profiles_from, used[:1])[0],
        pattern_curves=curves(patterns_from, used),
    )


def _curve(gaps: Floats) -> Floats:
    """The cube root of the rank. It is steep among the very closest, who are the cases shown."""
    counts = np.bincount(np.minimum(gaps * _BINS, _BINS - 1).astype(int), minlength=_BINS)
    ranks = np.concatenate([[0], np.cumsum(counts)]) / max(len(gaps), 1)
    return 0.95 * np.cbrt(ranks) + 0.05 * np.linspace(0, 1, _BINS + 1)


@njit(nogil=True, cache=True)
def _in_steps(
    scaled: Floats, guesses: Floats, doubts: Floats, features: Ints, rivals: Array
) -> tuple[Array, Array]:
    """A blank's doubt is at least one step, which is what marks it as a blank."""
    steps = np.empty((len(scaled), len(features)), np.int16)
    doubt_steps = np.zeros(steps.shape, np.uint8)
    for row in range(len(scaled)):
        for place, feature in enumerate(features):
            guess = guesses[row, feature]
            if rivals[place]:
                steps[row, place] = int(guess) % 2**15
            else:
                steps[row, place] = np.rint(min(max(guess, -2.0), 3.0) * _STEPS)
            if np.isnan(scaled[row, feature]):
                doubt_steps[row, place] = min(int(doubts[row, feature] * _STEPS) + 1, _STEPS)
    return steps, doubt_steps


@njit(nogil=True, cache=True)
def differences(
    query: Array, compared: Ints, rivals: Array, steps: Array, doubts: Array, gappy: Bools
) -> tuple[Array, Bools]:
    """Each case's expected difference in steps, summed over ``compared``, and whether it has any.

    A guess that is g away and errs by e on average costs the larger of g and e + g / 2. For a
    normal error that is exact at both ends, and up to a sixth too much between them.
    """
    count = steps.shape[1]
    totals, sums = np.zeros(count, np.uint32), np.zeros(count, np.uint16)
    shares = np.full(count, not gappy[compared].all())
    whole, zero = np.int16(_STEPS), np.int16(0)
    for first in range(0, len(compared), _FEATURES_A_SUM):
        for feature in compared[first : first + _FEATURES_A_SUM]:
            value, others, doubt = query[feature], steps[feature], doubts[feature]
            if rivals[feature] and gappy[feature]:
                # A wrong guess is as likely to be any one of the other levels.
                part = np.uint16(256 // rivals[feature])
                for case in range(count):
                    hope = np.int16(np.uint16(doubt[case] * part) >> 8)
                    same = others[case] == value
                    sums[case] += np.int16(doubt[case]) if same else np.int16(whole - hope)
                    shares[case] |= doubt[case] == 0
            elif rivals[feature]:
                for case in range(count):
                    sums[case] += whole if others[case] != value else zero
            elif gappy[feature]:
                for case in range(count):
                    gap = np.int16(max(others[case], value) - min(others[case], value))
                    sums[case] += min(max(gap, np.int16(doubt[case] + (gap >> 1))), whole)
                    shares[case] |= doubt[case] == 0
            else:
                for case in range(count):
                    gap = np.int16(max(others[case], value) - min(others[case], value))
                    sums[case] += min(gap, whole)
        for case in range(count):
            totals[case] += sums[case]
            sums[case] = 0
    return totals, shares


@njit(nogil=True, cache=True)
def _profile_angles(query: Array, profiles: Array) -> Floats:
    """Half of 1 minus the cosine, so from 0 to 1."""
    squares = np.zeros(profiles.shape[1], np.uint32)
    for axis in range(len(query)):
        value, others = query[axis], profiles[axis]
        for case in range(len(others)):
            gap = np.int16(others[case] - value)
            squares[case] += np.uint16(gap * gap)
    return np.minimum(squares / (2 * _PROFILE_STEPS) ** 2, 1.0)


@njit(nogil=True, cache=True, error_model="numpy")
def _pattern_angles(
    query: Array, numbers: Ints, centres: Array, steps: Array, doubts: Array
) -> Floats:
    """Half of 1 minus the cosine about ``centres``. A blank's doubt lengthens its case."""
    products, squares = np.zeros(steps.shape[1], np.float32), np.zeros(steps.shape[1], np.float32)
    own = np.float32(0)
    for feature in numbers:
        centre, others, doubt = np.float32(centres[feature]), steps[feature], doubts[feature]
        value = np.float32(query[feature]) - centre
        own += value * value
        for case in range(len(others)):
            other, error = np.float32(others[case]) - centre, np.float32(doubt[case])
            products[case] += value * other
            squares[case] += other * other + error * error
    angles = np.empty(len(products))
    for case in range(len(angles)):
        lengths = np.sqrt(np.float64(own) * squares[case])
        cosine = products[case] / lengths if lengths else 1.0 * (own == squares[case])
        angles[case] = max(1 - cosine, 0.0) / 2
    return angles


@njit(nogil=True, cache=True, error_model="numpy")
def _add_differences(
    sums: Floats,
    weight: float,
    curves: Floats,
    selections: Array,
    queries: Array,
    asked: Bools,
    rivals: Array,
    steps: Array,
    doubts: Array,
    gappy: Bools,
) -> None:
    for query in range(len(sums)):
        row, curve, compared = sums[query], curves[selections[query]], np.flatnonzero(asked[query])
        totals, shares = differences(queries[query], compared, rivals, steps, doubts, gappy)
        step = 1 / (max(len(compared), 1) * _STEPS)
        for case in range(len(row)):
            row[case] += weight * _cost(curve, totals[case] * step) if shares[case] else np.nan


@njit(nogil=True, cache=True)
def _add(sums: Floats, weight: float, curve: Floats, gaps: Floats) -> None:
    for case in range(len(sums)):
        sums[case] += weight * _cost(curve, gaps[case])


@njit(nogil=True, cache=True, inline="always")
def _cost(curve: Floats, gap: float) -> float:
    place = gap * _BINS
    below = min(np.uint32(place), np.uint32(_BINS - 1))
    return curve[below] + (place - below) * (curve[below + 1] - curve[below])


def _fit(training: Training, recipe: Recipe, progress: Progress) -> Model:
    scaling = fit_scaling(training, SAMPLE_SEED)
    scaled = replace(training, codes=scaling.apply(training.codes))
    return fit_resemblance(scaled, scaling, np.ones((1, len(training.categorical)), bool))


RESEMBLANCE = Distance(
    name="resemblance",
    title="Resemblance",
    summary="Finds cases that look like the patient; the outcome plays no part. A case gains "
    "nothing by having blanks, and one wild value does not switch a feature off.",
    fit=_fit,
    held_out="unsupervised",
    outcomes=ANY_OUTCOME,
    takes_blanks=True,
    expects_blanks=True,
    takes_unlabelled=True,
    research=False,
)
