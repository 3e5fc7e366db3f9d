"""The default's weight for each feature, learned once without each fold and once from all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.distances.overlap import ComparedSet, closest_sets, pooled, stretches
from casekin.distances.resemblance import SAMPLE_SEED, WIDE, plain_weights
from casekin.distances.risk import FOLDS
from casekin.preparation.candidates import CandidateFeatures
from casekin.preparation.relevance import Relevance, neighbours_effect, relevance_of
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.threads import map_threads

_SAMPLE = (1000, 20_000)  # the fewest and the most cases that are learned from
_SAMPLE_CELLS = 1_500_000
_ASKING, _CLOSEST = 1000, 20  # cases whose closest sets of codes are looked up, and how many
_LEAST_SPREAD = 0.1  # or a rare finding's weight would have no bound


class Weighing(NamedTuple):
    """Each has a row for the queries of each fold, and a last one for new patients."""

    weights: Floats
    """Of a whole unit of difference in each feature."""
    selected: Bools
    """The features of plain resemblance: all, or the most informative of a wide cohort's."""
    broad: Floats
    """From 0 to 1: how far a wide cohort's cases are compared by their patterns instead."""
    strengths: Floats
    """How much the features count beside those of other views."""
    errors: Floats
    """Each weight's standard error, as a share of it."""
    shares: Floats
    """Each feature's part in the difference between strangers."""
    taught: Floats
    """From 0 to 1: how far the outcome teaches anything, by single features or by patterns."""


def learn_weights(
    scaled: Training, sets: tuple[ComparedSet, ...], folds: Ints, progress: Progress
) -> Weighing:
    width = len(scaled.categorical)
    size = int(np.clip(_SAMPLE_CELLS / width, *_SAMPLE))
    rows = np.random.default_rng(SAMPLE_SEED).permutation(len(scaled))[:size]
    sample, folds = scaled.take(rows), folds[rows]
    tamed = np.where(sample.categorical, sample.codes, sample.codes.clip(0, 1))
    sample = replace(sample, codes=tamed)
    candidates, spreads = CandidateFeatures.of(sample.codes, sample.categorical), _spreads(sample)
    habits = sample.least_weights == 0
    least, stretch = pooled(sample.least_weights, sets), stretches(width, sets)
    closest = [closest_sets(one, sample.patients, _ASKING, _CLOSEST) for one in sample.sets]
    for one in sets:
        spreads[one.features] = max(one.usual / np.sqrt(2), _LEAST_SPREAD)
    state = np.flatnonzero(least)

    def without(fold: int) -> Weighing:
        kept = folds != fold
        patients = len(np.unique(sample.patients[kept]))
        found = relevance_of(candidates, kept, sample.target.take(kept), patients, habits)
        found = _with_sets(
            found, sets, [neighbours_effect(sample.target, kept, c) for c in closest]
        )
        selected, broad = least > 0, 0.0
        if len(state) > WIDE:
            chosen = select_features(sample.take(kept).only(state), WIDE)
            selected = np.isin(np.arange(width), state[chosen])
            selected[[one.features[0] for one in sets]] = True
            broad = _broad(found, max(patients, 1))
        learned = found.effects / spreads * stretch
        weights = np.maximum(learned, plain_weights(least, selected * stretch, found.nothing))
        strength = max(least @ spreads, found.effects.sum() ** 2)
        plain = plain_weights(least, selected * stretch, 1.0)
        weights += broad * (plain * weights.sum() / plain.sum() - weights)
        effects = weights * spreads
        errors = learned / (weights + 1e-12) / np.maximum(effects * np.sqrt(patients), 2)
        shares, taught = effects / effects.sum(), max(1 - found.nothing, broad)
        return Weighing(weights, selected, broad, strength, errors, shares, taught)  # type: ignore[arg-type]

    by_fold = map_threads(without, range(FOLDS + 1), progress)
    return Weighing(*map(np.array, zip(*by_fold, strict=True)))


def _with_sets(found: Relevance, sets: tuple[ComparedSet, ...], told: list[float]) -> Relevance:
    """A set's effect is that of its common codes and axes or, if larger, what its neighbours tell.

    Only the neighbours show an outcome that goes by rare codes.
    """
    effects = pooled(found.effects, sets, power=2)
    for one, effect in zip(sets, told, strict=True):
        effects[one.features[0]] = max(effects[one.features[0]], effect)
    return replace(found, effects=effects, nothing=0.0 if any(told) else found.nothing)


def _broad(found: Relevance, patients: int) -> float:
    """With too few cases for the telling features, these can't be weighed one by one."""
    crowded = min(2 * found.telling / patients - 0.25, 40 * found.distinct / patients - 0.5)
    share = float(np.clip(crowded, found.nothing, 1))
    return share if share > 0.05 else 0.0  # patterns are slow to compare


def _spreads(sample: Training) -> Floats:
    """Each feature's standard deviation, where another category is one unit away."""
    differences = sample.codes - np.roll(sample.codes, 1, axis=0)
    squares = np.minimum(differences**2, np.where(sample.categorical, 1, np.inf))
    pairs = np.maximum(np.count_nonzero(squares == squares, axis=0), 1)
    return np.maximum(np.sqrt(np.nansum(squares, axis=0) / pairs / 2), _LEAST_SPREAD)
