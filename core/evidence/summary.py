"""The answer for one patient: is there precedent, and if so, what happened."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from casekin.arrays import Bools, Floats
from casekin.cases.casebase import CaseBase
from casekin.evidence import followup, pooling
from casekin.evidence.calibration import Calibration
from casekin.evidence.estimates import count_votes, from_votes
from casekin.evidence.outlooks import ClassOutlook, NumberOutlook, Outlook, TimeOutlook, read_curve
from casekin.evidence.precedent import Precedent, judge
from casekin.evidence.votes import Counted, Votes
from casekin.evidence.wording import cases_text, number, percent
from casekin.progress import Progress, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries

NO_SKILL = (
    "On held-out stored cases, similar cases foretold the outcome no better than the whole cohort "
    "did. Read any difference from the cohort as chance."
)
_LEAST_SKILL = 0.01


@dataclass(frozen=True, eq=False)
class Summary:
    precedent: Precedent
    counted: Counted
    outlook: Outlook | None
    """None with no precedent, or no outcome."""
    has_outcome: bool
    cautions: tuple[str, ...]

    @property
    def basis(self) -> str:
        basis = (
            f"Counted: the {cases_text(len(self.counted), 'most similar')} with an outcome. "
            "Closer ones weigh more, so they are worth about "
            f"{number(self.counted.effective, 2)} patients."
        )
        if isinstance(self.outlook, ClassOutlook | NumberOutlook) and self.outlook.pull:
            basis += f" The cohort's average has {percent(self.outlook.pull)} of the weight."
        return basis

    def to_json(self) -> dict[str, Any]:
        """The keys that ``retrieve`` adds to a query."""
        keys: dict[str, Any] = {
            "precedent": self.precedent.level,
            "precedent_reasons": list(self.precedent.reasons),
        }
        if self.has_outcome:
            keys["estimate"] = self.outlook and self.outlook.to_json() | {
                "counted": len(self.counted),
                "effective_patients": self.counted.effective,
                "cautions": list(self.cautions),
            }
        return keys

    def lines(self) -> list[str]:
        lines = [" ".join([f"Precedent: {self.precedent.level}.", *self.precedent.reasons])]
        if self.outlook is None:
            return lines + (["No estimate is given."] if self.has_outcome else [])
        return [*lines, *self.outlook.lines(), self.basis, *self.cautions]


def summarise(
    matcher: Matcher,
    calibration: Calibration,
    query: Queries,
    *,
    allowed: Bools | None = None,
    horizon: float | None = None,
    competing: tuple[str, ...] = (),
) -> Summary:
    """``horizon`` and ``competing`` (statuses that rule the event out) are for a time outcome."""
    return summarise_many(
        matcher, calibration, query, allowed=allowed, horizon=horizon, competing=competing
    )[0]


def summarise_many(
    matcher: Matcher,
    calibration: Calibration,
    queries: Queries,
    *,
    allowed: Bools | None = None,
    horizon: float | None = None,
    competing: tuple[str, ...] = (),
    progress: Progress = silent,
) -> list[Summary]:
    if calibration.limits is None:
        raise ValueError("a summary needs precedent limits: calibrate with doubt=True")
    cases = matcher.cases
    followup.check_follow_up(cases, horizon, competing)
    votes = count_votes(matcher, calibration, queries, allowed, progress)
    outlook_of = None
    if cases.target.kind != "none":
        outlook_of = outlooks(cases, calibration, queries, votes, horizon, competing)
    unskilled = calibration.skill is not None and calibration.skill < _LEAST_SKILL
    return [
        Summary(
            precedent,
            votes.of(query),
            outlook_of(query) if outlook_of and precedent.level != "none" else None,
            outlook_of is not None,
            (NO_SKILL,) if unskilled else (),
        )
        for query, precedent in enumerate(judge(matcher, calibration.limits, queries.codes, votes))
    ]


def outlooks(
    cases: CaseBase,
    calibration: Calibration,
    queries: Queries,
    votes: Votes,
    horizon: float | None,
    competing: tuple[str, ...],
) -> Callable[[int], Outlook]:
    """Gives the outlook of any query that found a case, whatever its precedent."""
    if cases.target.kind == "class":
        return _class_outlooks(cases, calibration, queries, votes)
    if cases.target.kind == "number":
        return _number_outlooks(cases, calibration, queries, votes)
    return _time_outlooks(cases, votes, horizon, competing)


def _class_outlooks(
    cases: CaseBase, calibration: Calibration, queries: Queries, votes: Votes
) -> Callable[[int], Outlook]:
    target = cases.target
    pooled = pooling.pool(cases, votes, queries.rows)
    estimates, pulls = pooled.estimate(calibration.prior), pooled.pull(calibration.prior)
    sets = from_votes(cases, calibration, queries, votes).sets

    def counts(values: Floats) -> np.ndarray:
        return np.bincount(values.astype(int), minlength=len(target.classes))

    cohort_counts = counts(target.values[target.known])
    return lambda query: ClassOutlook(
        cases,
        estimates[query],
        float(votes.effective[query]),
        None if sets is None else tuple(target.classes[c] for c in np.flatnonzero(sets[query])),
        counts(target.values[votes.of(query).rows]),
        cohort_counts,
        float(pulls[query]),
        pooled.cohort[query],
    )


def _number_outlooks(
    cases: CaseBase, calibration: Calibration, queries: Queries, votes: Votes
) -> Callable[[int], Outlook]:
    recorded = np.sort(cases.target.values[cases.target.known])
    cohort_mean = float(recorded.mean())
    pooled = pooling.pool(cases, votes, queries.rows)
    means, pulls = pooled.estimate(calibration.prior)[:, 0], pooled.pull(calibration.prior)
    expected = from_votes(cases, calibration, queries, votes).intervals
    effective = np.maximum(votes.effective, 1)
    reach = stdtrit(np.maximum(effective - 1, 1), 0.975) * pooling.spreads(cases, votes)
    reach /= np.sqrt(effective)
    lows = np.maximum(means - reach, 0 if recorded[0] >= 0 else -np.inf)
    return lambda query: NumberOutlook(
        cases,
        float(means[query]),
        (float(lows[query]), float(means[query] + reach[query])),
        None if expected is None else (float(expected[query, 0]), float(expected[query, 1])),
        cohort_mean,
        len(recorded),
        float(pulls[query]),
        float(pooled.cohort[query, 0]),
    )


def _time_outlooks(
    cases: CaseBase, votes: Votes, horizon: float | None, competing: tuple[str, ...]
) -> Callable[[int], Outlook]:
    time = followup.usual_horizon(cases) if horizon is None else float(horizon)
    cohort = followup.curve_of(cases, np.flatnonzero(cases.target.known), None, competing)
    cohort_reading = read_curve(cohort, time, incidence=bool(competing))
    note = followup.status_note(cases, competing)

    def outlook(query: int) -> Outlook:
        counted = votes.of(query)
        curve = followup.curve_of(cases, counted.rows, counted.weights, competing)
        reading = read_curve(curve, time, incidence=bool(competing))
        return TimeOutlook(cases, curve, cohort, time, competing, reading, cohort_reading, note)

    return outlook
