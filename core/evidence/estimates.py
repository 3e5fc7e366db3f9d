"""Estimates for many queries at once, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Array, Bools, Floats
from casekin.cases.casebase import CaseBase
from casekin.evidence import pooling
from casekin.evidence.calibration import Calibration
from casekin.evidence.precedent import judge
from casekin.evidence.votes import Votes, find_nearest, weigh
from casekin.progress import Progress, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries


@dataclass(frozen=True, eq=False)
class Predictions:
    """One row per query; None where it does not apply to the outcome or was not calibrated.

    Every query gets an estimate, whatever its precedent, so that a score leaves nobody out. One
    that finds no case gets the whole cohort's.
    """

    probabilities: Floats | None = None
    """Queries by ``Target.classes``."""
    sets: Bools | None = None
    """The 90% conformal set, in the same shape."""
    numbers: Floats | None = None
    intervals: Floats | None = None
    """The 90% conformal interval: low and high."""
    risk: Floats | None = None
    """For ranking: the mean risk over the span of the cohort's events. Higher is sooner."""
    survival: Floats | None = None
    """Queries by the times asked for. A curve stays level beyond its follow-up."""
    precedent: Array | None = None
    """The words good, weak or none."""
    counted: Votes | None = None
    """The cases behind each estimate."""


def count_votes(
    matcher: Matcher,
    calibration: Calibration,
    queries: Queries,
    allowed: Bools | None = None,
    progress: Progress = silent,
) -> Votes:
    nearest = find_nearest(matcher, queries, calibration.counted, allowed, progress)
    return weigh(nearest, matcher.cases.patients, calibration.weighting)


def predict(
    matcher: Matcher,
    calibration: Calibration,
    queries: Queries,
    *,
    times: Sequence[float] | Floats = (),
    allowed: Bools | None = None,
    progress: Progress = silent,
) -> Predictions:
    votes = count_votes(matcher, calibration, queries, allowed, progress)
    predictions = replace(
        from_votes(matcher.cases, calibration, queries, votes, times), counted=votes
    )
    if calibration.limits is None:
        return predictions
    judged = judge(matcher, calibration.limits, queries.codes, votes)
    return replace(predictions, precedent=np.array([one.level for one in judged]))


def from_votes(
    cases: CaseBase,
    calibration: Calibration,
    queries: Queries,
    votes: Votes,
    times: Sequence[float] | Floats = (),
) -> Predictions:
    kind, limit = cases.target.kind, calibration.conformal
    if kind == "none":
        return Predictions()
    if kind == "time":
        risks = pooling.risks(cases, votes, np.concatenate([times, pooling.telling_times(cases)]))
        return Predictions(
            risk=risks[:, len(times) :].mean(axis=1), survival=1 - risks[:, : len(times)]
        )
    estimates = pooling.pool(cases, votes, queries.rows).estimate(calibration.prior)
    if kind == "class":
        if limit is None:
            return Predictions(probabilities=estimates)
        likeliest = estimates == estimates.max(axis=1, keepdims=True)
        return Predictions(probabilities=estimates, sets=likeliest | (1 - estimates <= limit))
    if limit is None:
        return Predictions(numbers=estimates[:, 0])
    # A limit of 0 says that 90% of held-out cases were hit exactly. The interval keeps a width.
    reach = max(limit, 0.01) * pooling.spreads(cases, votes)
    intervals = estimates + reach[:, None] * [-1, 1]
    if np.nanmin(cases.target.values) >= 0:
        intervals = np.maximum(intervals, 0)
    return Predictions(numbers=estimates[:, 0], intervals=intervals)
