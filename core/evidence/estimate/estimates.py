"""Estimates for many queries at once, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from casekin.arrays import Array, Bools, Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import usual_horizon
from casekin.cases.outcomes import TimeOutcome
from casekin.evidence.estimate.calibration import Calibration
from casekin.evidence.estimate.pooling import Pooled
from casekin.evidence.estimate.votes import Votes, find_nearest, ratio, weigh
from casekin.evidence.precedent import judge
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
    """Queries by the times asked for: 1 less the risk of the event. Level beyond the follow-up."""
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
    cases = matcher.cases
    return weigh(nearest, cases.patients, calibration.weighting, cases.target.weights)


def predict(
    matcher: Matcher,
    calibration: Calibration,
    queries: Queries,
    *,
    times: Sequence[float] | Floats = (),
    allowed: Bools | None = None,
    progress: Progress = silent,
) -> Predictions:
    cases = matcher.cases
    votes = count_votes(matcher, calibration, queries, allowed, progress)
    predictions, adjusting = Predictions(counted=votes), None
    if cases.target.kind != "none" and len(queries):
        pooled = calibration.pool(matcher, queries, votes)
        fields = pooled.predicted(np.concatenate([times, pooled.kind.times]), calibration.doubt)
        predictions = Predictions(**fields, counted=votes)
        if calibration.model is not None:
            adjusting = work_done(pooled, horizon_of(cases, next(iter(times), None)))[1]
    if calibration.limits is None:
        return predictions
    judged = judge(matcher, calibration.limits, queries.codes, votes, adjusting=adjusting)
    return replace(predictions, precedent=np.array([one.level for one in judged]))


def horizon_of(cases: CaseBase, horizon: float | None) -> float:
    """The time at which figures are read. It plays no part unless the outcome is a time."""
    if horizon is not None:
        return float(horizon)
    return usual_horizon(cases) if isinstance(cases.schema.outcome, TimeOutcome) else 0.0


def work_done(pooled: Pooled, horizon: float) -> tuple[Floats, Bools]:
    """The adjustment's share of each estimate's way from the cohort, and whether that is too much.

    The rest of the way is from the cohort to the counted cases. Too much is a large move that is
    most of the way, or one that goes far against what the counted cases suggest.
    """
    kind, at = pooled.kind, np.array([horizon])
    observed, adjusted, cohort = (
        figures[:, kind.headline, 0]
        for figures in (
            kind.observed(pooled.votes, at),
            pooled.unshifted.figures(at),
            kind.cohort(np.array([-1]), at),
        )
    )
    moves, leads = (np.abs(other - observed).max(axis=1) for other in (adjusted, cohort))
    work = ratio(moves, moves + leads)
    most = (work > 0.5) & (moves > kind.large_move)
    against = kind.far_apart(observed, adjusted) & ((adjusted > observed) == (cohort > observed))
    return work, (most | against.any(axis=1)) & (pooled.votes.effective > 0)
