"""A few coordinates for each case, from its similarities to a set of landmark cases.

One similarity is mostly noise when many columns are irrelevant; the pattern over hundreds of them
is not. The coordinates are the leading principal components of those patterns. Each case's come
from its own held-out row, so nothing is symmetrised, and they are Euclidean whatever the distance.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.utils.extmath import randomized_svd

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.cases.outcomes import Target

_DIMENSIONS = 10
_MOST_LEVELS = 20
_FALSE_ALARMS, _HINT = 0.001, 0.05
_LEAST_TO_TEST = 50


@dataclass(frozen=True, eq=False)
class MapLayout:
    effects: Floats
    """What each nuisance column adds to the similarity to each landmark."""
    centre: Floats
    axes: Floats

    def place(self, similarities: Floats, nuisance: Floats) -> Floats:
        patterns = _unit(_centred(similarities) - nuisance @ self.effects)
        return (patterns - self.centre) @ self.axes.T


def fit_embedding(similarities: Floats, nuisance: Floats) -> MapLayout:
    """From cases by landmarks (NaN if unknown), less whatever the ``nuisance`` columns explain."""
    centred = _centred(similarities)
    effects = np.linalg.pinv(nuisance) @ (centred - centred.mean(axis=0))
    patterns = _unit(centred - nuisance @ effects)
    centre = patterns.mean(axis=0)
    dimensions = min(_DIMENSIONS, *patterns.shape)
    axes = randomized_svd(patterns - centre, dimensions, n_iter=4, random_state=0)[2]
    return MapLayout(effects, centre, axes)


def lone_categories(codes: Codes, categorical: Bools, target: Target | None) -> Ints:
    """The category columns that show no relation to any other column, nor to the ``target``.

    Plain resemblance splits a cohort cleanly along any such column, since two cases differ in it
    by all or nothing. That split would hide the groups on which several columns agree.
    """
    if len(codes) < _LEAST_TO_TEST or not categorical.any():
        return np.empty(0, dtype=np.int64)
    blocks = [indicators(column) for column in codes[:, categorical].T]
    owners = np.repeat(np.flatnonzero(categorical), [block.shape[1] for block in blocks])
    columns = _standard(np.column_stack([*blocks, codes[:, ~categorical]]))
    outcome: Floats = np.empty((len(codes), 0))
    if target is not None:
        values = indicators(target.values) if target.classes else target.values
        outcome = _standard(np.column_stack([values, target.events]))

    def related(correlations: Floats, false_alarms: float) -> bool:
        limit = norm.isf(false_alarms / 2 / max(correlations.size, 1)) / np.sqrt(len(codes))
        return bool((np.abs(correlations) > limit).any())

    lone = []
    for feature in np.unique(owners):
        own = np.flatnonzero(owners == feature)
        with_others = np.delete(columns[:, own].T @ columns, own, axis=1)
        kept = related(with_others, _FALSE_ALARMS) or related(columns[:, own].T @ outcome, _HINT)
        if len(own) > 1 and not kept:
            lone.append(feature)
    # With nothing but such columns, there is nothing for them to hide.
    return np.array(lone if len(lone) < len(categorical) else [], dtype=np.int64)


def common_levels(column: Floats) -> Floats:
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]


def indicators(column: Floats) -> Floats:
    """One column of 0 and 1 for each common category."""
    return (column[:, None] == common_levels(column)).astype(np.float32)


def _standard(columns: Floats) -> Floats:
    """Ranks, scaled so that the product of two columns is their correlation."""
    return _unit(_centred(pd.DataFrame(columns).rank().to_numpy().T)).T


def _centred(similarities: Floats) -> Floats:
    known = ~np.isnan(similarities)
    filled = np.where(known, similarities, 0.0)
    means = filled.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return np.where(known, filled - means, 0.0)


def _unit(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 1e-9, lengths, np.inf)
