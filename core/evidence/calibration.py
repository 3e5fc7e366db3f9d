"""What is settled on held-out stored cases before any patient is seen."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.distances.recipe import check_count
from casekin.evidence import pooling
from casekin.evidence.intervals import conformal_limit
from casekin.evidence.precedent import Limits, learn_limits
from casekin.evidence.survival import ending_masses, running_total
from casekin.evidence.votes import Nearest, Votes, Weighting, find_nearest, ratio, weigh
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.storable import storable

_COUNTS = (10, 15, 22, 33, 50, 75, 110, 160, 240, 360)
_PRIORS = (0.25, 1.0, 4.0, 16.0)
_SAMPLE = 2000
_SLOW_SAMPLE = 300  # for a distance so costly that it ranks only a shortlist


@storable("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    counted: int
    """The most cases that an estimate counts."""
    weighting: Weighting
    prior: float = 0.0
    """The whole cohort joins a class or a numeric estimate as this many patients."""
    conformal: float | None = None
    """The score that 90% of held-out cases stay within."""
    limits: Limits | None = None
    skill: float | None = None
    """The share of the whole cohort's squared error that similar cases removed, held out."""


def calibrate(
    matcher: Matcher,
    *,
    counted: int | None = None,
    doubt: bool = False,
    progress: Progress = silent,
) -> Calibration:
    """Choose how many cases to count, and learn the conformal and the precedent limits.

    ``counted`` fixes the number, with plain votes. Nothing is then held out, unless ``doubt`` asks
    for the limits all the same.
    """
    cases = matcher.cases
    weighting: Weighting = "tapered" if counted is None else "inverse"
    if matcher.distance.votes_by_similarity:
        weighting = "similarity"
    priors: tuple[float, ...] = (0.0,)
    if counted is None:
        most = cases.target.known.sum() // 2
        counts = [count for count in _COUNTS if count <= most] or [_COUNTS[0]]
        priors = _PRIORS
    else:
        check_count("k", counted, 1, 10**9)
        if not doubt:
            return Calibration(counted, weighting)
        counts = [counted]

    rows = _held_out_rows(matcher)
    if matcher.distance.held_out != "unsupervised" and len(np.unique(matcher.folds[rows])) > 1:
        matcher.complete(part(progress, 0, 0.7))
        progress = part(progress, 0.7, 1)
    nearest = find_nearest(matcher, matcher.stored(rows), counts[-1], progress=progress)
    count, prior, conformal, skill = counts[0], 0.0, None, None
    if cases.target.kind != "none" and len(rows):
        _, count, prior = min(_trials(cases, rows, nearest, weighting, counts, priors))
        votes = weigh(nearest.first(count), cases.patients, weighting)
        conformal, skill = _checked(cases, rows, votes, prior)
    limits = learn_limits(matcher, matcher.codes[rows], nearest.first(count))
    return Calibration(count, weighting, prior, conformal, limits, skill)


def _held_out_rows(matcher: Matcher) -> Ints:
    """A seeded sample, drawn in id order. It fills fold by fold, as each fold costs a fit."""
    cases = matcher.cases
    usable = np.isfinite(matcher.codes).sum(axis=1) > 0
    if cases.target.kind != "none":
        usable &= cases.target.known
    rows = np.argsort(cases.id_ranks)
    rows = np.random.default_rng(matcher.recipe.seed).permutation(rows[usable[rows]])
    rows = rows[np.argsort(-matcher.folds[rows], kind="stable")]
    return rows[: _SLOW_SAMPLE if matcher.distance.shortlist else _SAMPLE]


def _trials(
    cases: CaseBase,
    rows: Ints,
    nearest: Nearest,
    weighting: Weighting,
    counts: list[int],
    priors: tuple[float, ...],
) -> Iterator[tuple[float, int, float]]:
    """The held-out loss of each count and prior: log loss, squared error or Brier score."""
    truth = cases.target.values[rows]
    for count in counts:
        votes = weigh(nearest.first(count), cases.patients, weighting)
        if cases.target.kind == "time":
            times = pooling.telling_times(cases)
            yield _brier(cases, rows, pooling.risks(cases, votes, times), times), count, 0.0
            continue
        pooled = pooling.pool(cases, votes, rows)
        for prior in priors:
            estimates = pooled.estimate(prior)
            if cases.target.kind == "class":
                right = estimates[np.arange(len(rows)), truth.astype(int)]
                losses = -np.log(np.maximum(right, 1e-6))
            else:
                losses = (estimates[:, 0] - truth) ** 2
            yield float(losses.mean()), count, prior


def _checked(
    cases: CaseBase, rows: Ints, votes: Votes, prior: float
) -> tuple[float | None, float | None]:
    """The conformal limit and the skill of the chosen count and prior."""
    target = cases.target
    if target.kind == "time":
        times = pooling.telling_times(cases)
        ours = _brier(cases, rows, pooling.risks(cases, votes, times), times)
        plain = _brier(cases, rows, pooling.cohort_risks(cases, times), times)
        return None, 1 - ours / plain if plain else None
    pooled = pooling.pool(cases, votes, rows)
    estimates = pooled.estimate(prior)
    if target.kind == "class":
        truth = np.eye(len(target.classes))[target.values[rows].astype(int)]
        scores = 1 - (estimates * truth).sum(axis=1)
    else:
        truth = target.values[rows, None]
        scores = np.abs(estimates - truth)[:, 0] / pooling.spreads(cases, votes)
    ours, plain = (float(((guess - truth) ** 2).sum()) for guess in (estimates, pooled.cohort))
    return conformal_limit(scores), 1 - ours / plain if plain else None


def _brier(cases: CaseBase, rows: Ints, risks: Floats, times: Floats) -> float:
    """Over ``times``, weighting each case by the inverse chance of being followed (Graf 1999)."""
    known = cases.target.take(cases.target.known)
    lost = ending_masses(known.values, ~known.events, np.ones(len(known.values)))
    followed, events = cases.target.values[rows, None], cases.target.events[rows, None]
    had = events & (followed <= times)
    kept = 1 - running_total(known.values, lost, np.minimum(followed, times), before=True)
    return float((ratio(1.0 * (had | (followed >= times)), kept) * (risks - had) ** 2).mean())
