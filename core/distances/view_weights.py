"""Learns how much each view should count, from cases that the views' distances never saw."""

from collections.abc import Callable

import numpy as np
import scipy

from casekin.arrays import Floats
from casekin.cases.responses import responses
from casekin.preparation.training import Training, patient_folds
from casekin.progress import Progress, part

_FOLDS = 3
_MOST_CASES = 1500
_PULL = 1.0  # towards equal weights, worth about this many cases


def learn_view_weights(
    training: Training,
    views: list[str],
    held_out: Callable[[Training, Training, Progress], dict[str, Floats]],
    seed: int,
    progress: Progress,
) -> dict[str, float]:
    """The weights under which nearby cases predict held-out outcomes with least squared error.

    ``held_out`` fits on some cases and gives each view's distances from other cases to them.
    """
    known = np.flatnonzero(training.target.known)
    training = training.take(np.sort(np.random.default_rng(seed).permutation(known)[:_MOST_CASES]))
    if len(np.unique(training.patients)) < 2 * _FOLDS:
        return dict.fromkeys(views, 1.0)
    outcomes = responses(training.target, unitless=True)
    outcomes = outcomes / (np.sqrt(outcomes.var(axis=0).sum()) or 1.0)
    fold_of = patient_folds(training.patients, _FOLDS, seed)
    folds = []
    for fold in range(_FOLDS):
        test = fold_of == fold
        step = part(progress, fold / _FOLDS, (fold + 1) / _FOLDS)
        by_view = held_out(training.take(~test), training.take(test), step)
        absent = np.full((test.sum(), (~test).sum()), np.nan)
        stack = np.stack([by_view.get(view, absent) for view in views], axis=-1)
        folds.append((np.nan_to_num(stack), ~np.isnan(stack), outcomes[~test], outcomes[test]))
    spread = np.mean([stack[shared].std() for stack, shared, _, _ in folds if shared.any()] or [0])

    def loss(logs: Floats) -> float:
        weights, sharpness = scipy.special.softmax(logs[1:]), np.exp(logs[0]) / (spread or 1.0)
        error = _PULL * np.sum(logs[1:] ** 2) / 4
        for stack, shared, stored, truth in folds:
            total = shared @ weights
            merged = np.where(total > 0, stack @ weights / np.maximum(total, 1e-12), 1.0)
            error += np.sum(
                (scipy.special.softmax(-sharpness * merged, axis=1) @ stored - truth) ** 2
            )
        return float(error)

    bounds = [(-4.0, 4.0)] * (len(views) + 1)
    best = scipy.optimize.minimize(
        loss, np.zeros(len(views) + 1), bounds=bounds, options={"maxiter": 30}
    )
    return dict(zip(views, scipy.special.softmax(best.x[1:]).tolist(), strict=True))
