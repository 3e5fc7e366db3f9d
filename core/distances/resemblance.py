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
from casekin.distances import pruning
from casekin.distances.base import ANY_OUTCOME, Distance, Model, Origin, Points, Searcher, joined
from casekin.distances.differences import BINS, STEPS, cost_of, differences
from casekin.distances.nearest import Candidates, Wanted
from casekin.distances.postings import Postings
from casekin.distances.recipe import Recipe
from casekin.preparation.components import Components, fit_components
from casekin.preparation.scaling import Scaling, fit_scaling
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable
from casekin.threads import blocks, map_threads, one_blas_thread

WIDE = 200
"""With more features than this, cases are also compared by their patterns and profiles."""
SAMPLE_SEED = 0  # of the folds and samples; a recipe's seed draws only trees and the lots of ties

_PROFILE_STEPS = 127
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
        return cls(steps, doubts, np.asarray(doubts.any(axis=1)), profiles)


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
        if self.can_prune(cases):
            return _PruningSearcher(self, cases)
        return _ResemblanceSearcher(self, cases)

    def can_prune(self, cases: Points) -> bool:
        return self.pattern_curves is None and len(cases["steps"]) >= pruning.LEAST_CASES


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


class _PruningSearcher(_ResemblanceSearcher):
    """Searches as for a sum that has no other term."""

    scans = False

    @cached_property
    def _index(self) -> tuple[pruning.Blocks, Postings, pruning.Sum]:
        cases = _with_no_other_term(self.cases)
        terms = pruning.Sum(self.model.rivals, self.model.curves, 1.0, 0.0, np.zeros(1), 0.0)
        return pruning.Blocks.of(cases), Postings.of(cases["leaves"], 0), terms

    def nearest(self, queries: Points, wanted: Wanted) -> list[Candidates]:
        return pruning.pruned(*self._index, _with_no_other_term(queries), wanted)


def _with_no_other_term(points: Points) -> Points:
    count = len(points["steps"])
    return points | {
        "leaves": np.empty((count, 0), np.int32),
        "uses": np.empty((count, 0), np.uint8),
        "fold": np.zeros(count, np.uint8),
        "risks": np.empty((count, 1, 0), np.float32),
    }


def fit_resemblance(scaled: Training, scaling: Scaling, used: Bools) -> Resemblance:
    """``scaled`` holds codes under ``scaling``, and ``used`` is selections by all features."""
    with one_blas_thread():
        components = fit_components(scaled, SAMPLE_SEED)
    width = used.shape[1]
    features = np.flatnonzero(used.any(axis=0))
    levels = np.bincount(components.sources, minlength=width)
    rivals = np.where(scaled.categorical, np.maximum(levels - 1, 1), 0).astype(np.uint8)[features]
    used = used.take(features, axis=1)
    model = Resemblance(
        scaling, components, features, rivals, used, np.zeros(0), np.zeros(int(width > WIDE))
    )

    sample = np.random.default_rng(SAMPLE_SEED).permutation(len(scaled))[:2000]
    points = model.place_scaled(scaled.codes[sample])
    cases = Columns.of(points)
    asking = min(len(sample), int(np.clip(20_000 / used[0].sum(), 20, 500)))

    def differences_from(row: int, asked: Bools) -> Floats:
        compared = np.flatnonzero(asked)
        totals = differences(points["steps"][row], compared, rivals, *cases[:3])
        return totals / (max(len(compared), 1) * STEPS)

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
    counts = np.bincount(np.minimum(gaps * BINS, BINS - 1).astype(int), minlength=BINS)
    ranks = np.concatenate([[0], np.cumsum(counts)]) / max(len(gaps), 1)
    return 0.95 * np.cbrt(ranks) + 0.05 * np.linspace(0, 1, BINS + 1)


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
                steps[row, place] = np.rint(min(max(guess, -2.0), 3.0) * STEPS)
            if np.isnan(scaled[row, feature]):
                doubt_steps[row, place] = min(int(doubts[row, feature] * STEPS) + 1, STEPS)
    return steps, doubt_steps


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
        totals = differences(queries[query], compared, rivals, steps, doubts, gappy)
        step = 1 / (max(len(compared), 1) * STEPS)
        for case in range(len(row)):
            gap = totals[case] * step
            row[case] += weight * cost_of(curve, gap) if gap == gap else np.nan


@njit(nogil=True, cache=True)
def _add(sums: Floats, weight: float, curve: Floats, gaps: Floats) -> None:
    for case in range(len(sums)):
        sums[case] += weight * cost_of(curve, gaps[case])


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
