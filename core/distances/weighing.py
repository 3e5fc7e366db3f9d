"""The default's weight for each feature, learned once without each fold and once from all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from casekin.arrays import Bools, Floats, Ints
from casekin.distances.resemblance import SAMPLE_SEED, WIDE, plain_weights
from casekin.distances.risk import FOLDS
from casekin.preparation.candidates import Candidates
from casekin.preparation.relevance import Relevance, relevance_of
from casekin.preparation.selection import select_features
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.threads import map_threads

_SAMPLE = (1000, 20_000)  # the fewest and the most cases that are learned from
_SAMPLE_CELLS = 1_500_000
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


def learn_weights(scaled: Training, folds: Ints, progress: Progress) -> Weighing:
    width = len(scaled.categorical)
    size = int(np.clip(_SAMPLE_CELLS / width, *_SAMPLE))
    rows = np.random.default_rng(SAMPLE_SEED).permutation(len(scaled))[:size]
    sample, folds = scaled.take(rows), folds[rows]
    tamed = np.where(sample.categorical, sample.codes, sample.codes.clip(0, 1))
    sample = replace(sample, codes=tamed)
    candidates, spreads = Candidates.of(sample.codes, sample.categorical), _spreads(sample)
    least = sample.least_weights
    state = np.flatnonzero(least)

    def without(fold: int) -> Weighing:
        kept = folds != fold
        patients = len(np.unique(sample.patients[kept]))
        found = relevance_of(candidates, kept, sample.target.take(kept), patients, least == 0)
        selected, broad = least > 0, 0.0
        if len(state) > WIDE:
            chosen = select_features(sample.take(kept).only(state), WIDE)
            selected = np.isin(np.arange(width), state[chosen])
            broad = _broad(found, max(patients, 1))
        learned = found.effects / spreads
        weights = np.maximum(learned, plain_weights(least, selected, found.nothing))
        strength = max(least @ spreads, found.effects.sum() ** 2)
        plain = plain_weights(least, selected, 1.0)
        weights += broad * (plain * weights.sum() / plain.sum() - weights)
        effects = weights * spreads
        errors = learned / (weights + 1e-12) / np.maximum(effects * np.sqrt(patients), 2)
        return Weighing(weights, selected, broad, strength, errors, effects / effects.sum())  # type: ignore[arg-type]

    by_fold = map_threads(without, range(FOLDS + 1), progress)
    return Weighing(*map(np.array, zip(*by_fold, strict=True)))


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
