"""Scores of one repeat's forecasts.

Each takes ``weights`` of draws by cases and gives a score per draw, so that the score itself
(weights of 1) and its bootstrap come from the same arithmetic.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import special, stats

from casekin.arrays import Bools, Floats, Ints
from casekin.evaluation.forecasts import Forecast, HeldOut

CLASS_AUC = "auc:"
_SUREST = 1e-3  # a probability of 0 or 1 has no logit


@dataclass(frozen=True)
class Metric:
    title: str
    meaning: str
    lowest: float = 0.0
    highest: float = 1.0
    better: int = 1
    """1 where higher is better, -1 where lower is, and 0 where neither."""
    share: bool = True
    """Whether it is a share of cases or of pairs."""


METRICS = {
    "accuracy": Metric(
        "Accuracy", "The share of patients whose likeliest outcome was the true one."
    ),
    "balanced_accuracy": Metric(
        "Balanced accuracy", "Accuracy, with every outcome counting the same however rare it is."
    ),
    "auc": Metric(
        "AUC",
        "How often a patient with the outcome got a higher chance of it than a patient without. "
        "0.5 is guessing, 1 is perfect.",
    ),
    "c_index": Metric(
        "Concordance",
        "How often, of two patients, the one with the earlier event got the higher risk. "
        "0.5 is guessing, 1 is perfect.",
    ),
    "mae": Metric(
        "Mean error", "How far off the estimate was, on average.", 0, np.inf, -1, share=False
    ),
    "r2": Metric(
        "R²",
        "The share of the outcome's variation that was foreseen. 0 is guessing.",
        -np.inf,
        1,
        share=False,
    ),
    "brier": Metric(
        "Brier score", "The squared error of the chances given; 0 is perfect.", 0, 2, -1, False
    ),
    "precision_at_k": Metric(
        "Similar cases agree", "The share of the nearest cases that had the patient's own outcome."
    ),
    "coverage": Metric(
        "90% range holds", "How often the true outcome was among those called plausible.", better=0
    ),
    "calibration_slope": Metric(
        "Calibration slope",
        "1 is ideal. Below 1 the chances are too extreme, above 1 too timid.",
        -np.inf,
        np.inf,
        better=0,
        share=False,
    ),
    "no_precedent": Metric(
        "No precedent", "The share of patients for whom no estimate would be shown.", better=0
    ),
}

# Not the mean error: with a skewed outcome, mere noise can beat the cohort's mean at that.
MAIN_METRIC = {"class": "auc", "number": "r2", "time": "c_index"}


def measure(truth: HeldOut, forecast: Forecast, weights: Floats) -> dict[str, Floats]:
    """Every score that the outcome and the forecast allow."""
    by_kind = {"class": _class_scores, "number": _number_scores, "time": _time_scores}
    scores = by_kind[truth.kind](truth, forecast, weights)
    for name, values in (
        ("precision_at_k", forecast.precision),
        ("coverage", forecast.covered),
        ("no_precedent", forecast.no_precedent),
    ):
        if values is not None:
            scores[name] = _mean(values, weights)
    return scores


def is_right(truth: HeldOut, forecast: Forecast) -> Bools:
    return likeliest(truth, forecast) == truth.values


def likeliest(truth: HeldOut, forecast: Forecast) -> Ints:
    """A tie goes to the class whose name comes first."""
    by_name = np.argsort(truth.classes)
    return by_name[forecast.estimates[:, by_name].argmax(axis=1)]


def _class_scores(truth: HeldOut, forecast: Forecast, weights: Floats) -> dict[str, Floats]:
    member = truth.values[:, None] == np.arange(len(truth.classes))
    present = np.flatnonzero(member.any(axis=0))
    right = is_right(truth, forecast)
    errors = ((forecast.estimates - member) ** 2).sum(axis=1)
    recalls = (weights * right) @ member[:, present] / (weights @ member[:, present])
    scores = {
        "accuracy": _mean(right, weights),
        "balanced_accuracy": recalls.mean(axis=1),
        # With two classes, the error of one class's probability, as is usual.
        "brier": _mean(errors / 2 if len(truth.classes) == 2 else errors, weights),
    }
    if len(present) > 1:
        each = {c: auc(member[:, c], forecast.estimates[:, c], weights) for c in present}
        scores["auc"] = np.mean(list(each.values()), axis=0)
        if len(truth.classes) > 2:
            scores |= {CLASS_AUC + truth.classes[c]: values for c, values in each.items()}
    return scores


def _number_scores(truth: HeldOut, forecast: Forecast, weights: Floats) -> dict[str, Floats]:
    errors = forecast.estimates - truth.values
    scores = {"mae": _mean(np.abs(errors), weights)}
    if np.ptp(truth.values) > 0:
        centred = truth.values - truth.values.mean()
        variance = _mean(centred**2, weights) - _mean(centred, weights) ** 2
        scores["r2"] = 1 - _mean(errors**2, weights) / variance
    return scores


def _time_scores(truth: HeldOut, forecast: Forecast, weights: Floats) -> dict[str, Floats]:
    assert truth.horizon is not None and forecast.survival is not None
    scores = {"c_index": concordance(truth.values, truth.events, forecast.estimates, weights)}
    if truth.values.max() > truth.horizon:
        # Graf et al. 1999: those whose fate at the horizon is known stand in for the censored.
        times, alive = truth.values, truth.values > truth.horizon
        followed = stats.ecdf(stats.CensoredData.right_censored(times, truth.events)).sf
        until = np.where(alive, truth.horizon, np.nextafter(times, -np.inf))
        errors = (alive | truth.events) * (alive - forecast.survival) ** 2
        scores["brier"] = _mean(errors / followed.evaluate(until), weights)
    return scores


def auc(positive: Bools, scores: Floats, weights: Floats) -> Floats:
    """Mann-Whitney, with a tie counting half."""
    order = np.argsort(scores)
    starts = np.unique(scores[order].round(12), return_index=True)[1]
    weights = weights[:, order]
    hits = np.add.reduceat(weights * positive[order], starts, axis=1)
    others = np.add.reduceat(weights * ~positive[order], starts, axis=1)
    below = others.cumsum(axis=1) - others / 2
    return (hits * below).sum(axis=1) / (hits.sum(axis=1) * others.sum(axis=1))


def concordance(times: Floats, events: Bools, risks: Floats, weights: Floats) -> Floats:
    """Harrell's C. A case censored at an event's time outlived it; tied events are no pair."""
    order = np.lexsort((events, -times))
    new = np.r_[True, (np.diff(times[order]) != 0) | np.diff(events[order]), True]
    ranks = np.unique(risks.round(12), return_inverse=True)[1] + 1
    return _concordance(
        np.flatnonzero(new), events[order], ranks[order], np.ascontiguousarray(weights[:, order])
    )


@njit(nogil=True, cache=True)
def _concordance(starts: Ints, events: Bools, ranks: Ints, weights: Floats) -> Floats:
    """From the latest time back, with the later cases in a Fenwick tree over their risks."""
    scores = np.full(len(weights), np.nan)
    size = ranks.max() + 1
    for draw in range(len(weights)):
        tree, tied = np.zeros(size), np.zeros(size)
        later = agreeing = pairs = 0.0
        for group in range(len(starts) - 1):
            for case in range(starts[group], starts[group + 1]):
                if events[case]:
                    lower, node = tied[ranks[case]] / 2, ranks[case] - 1
                    while node > 0:
                        lower += tree[node]
                        node -= node & -node
                    agreeing += weights[draw, case] * lower
                    pairs += weights[draw, case] * later
            for case in range(starts[group], starts[group + 1]):
                weight, node = weights[draw, case], ranks[case]
                later += weight
                tied[node] += weight
                while node < size:
                    tree[node] += weight
                    node += node & -node
        if pairs > 0:
            scores[draw] = agreeing / pairs
    return scores


def calibration_slope(truth: HeldOut, forecast: Forecast, weights: Floats) -> Floats:
    """The logistic slope of the outcome on the logit of its chance; the mean over the classes."""
    present = np.unique(truth.values).astype(int)
    slopes = [
        _slopes(
            special.logit(forecast.estimates[:, c].clip(_SUREST, 1 - _SUREST)),
            truth.values == c,
            weights,
        )
        for c in (present[:1] if len(truth.classes) == 2 else present)
    ]
    return np.mean(slopes, axis=0)


def _slopes(logits: Floats, positive: Bools, weights: Floats) -> Floats:
    """Newton's method for all draws at once. There is no slope unless the classes overlap."""
    hits, others = logits[positive], logits[~positive]
    if not (len(others) and hits.min() < others.max() and others.min() < hits.max()):
        return np.full(len(weights), np.nan)
    design = np.column_stack([np.ones(len(logits)), logits])
    products = (design[:, :, None] * design[:, None, :]).reshape(-1, 4)
    fitted = np.zeros((len(weights), 2))
    for _ in range(30):
        chances = special.expit(fitted @ design.T)
        curvature = ((weights * chances * (1 - chances)) @ products).reshape(-1, 2, 2)
        gradient = (weights * (positive - chances)) @ design
        step = np.linalg.solve(curvature + 1e-9 * np.eye(2), gradient[:, :, None])[:, :, 0]
        fitted += step
        if np.abs(step).max() < 1e-3:
            return fitted[:, 1]
    return np.full(len(weights), np.nan)


def _mean(values: Floats | Bools, weights: Floats) -> Floats:
    return weights @ values / weights.sum(axis=1)
