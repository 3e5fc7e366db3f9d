"""What is settled on held-out stored cases before any patient is seen."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from casekin.arrays import Bools, Floats, Ints, wholly_blank
from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import TimeOutcome
from casekin.distances.recipe import check_count
from casekin.evidence.estimate import pooling
from casekin.evidence.estimate.kinds import Kind, kind_of
from casekin.evidence.estimate.model.fitting import OutcomeModel, fit_model
from casekin.evidence.estimate.pooling import Adjusted, Pooled
from casekin.evidence.estimate.recalibration import Recalibrated, Recalibration
from casekin.evidence.estimate.votes import (
    Nearest,
    Votes,
    Weighting,
    case_weights,
    find_nearest,
    weigh,
)
from casekin.evidence.precedent import Limits, learn_limits
from casekin.evidence.scores.skill import MAIN, Score, main_score
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries
from casekin.storable import storable

_EDITION = 2
_COUNTS = (10, 15, 22, 33, 50, 75, 110, 160, 240, 360)
_USUAL_COUNT = 5.0  # times the root of the number of patients
_PRIORS = (16.0, 64.0, 4.0, 1.0, 0.25)  # of an adjusted estimate, the usual one first
_VISIT_PRIOR = 1024.0
_LEANS = (0.65, 0.3, 0.0)  # likewise
_SAMPLE = 2000
_SLOW_SAMPLE = 300  # for a costly distance
_PER_STRATUM = 0.075  # of the sample


@storable("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    counted: int
    """The most cases that an estimate counts."""
    weighting: Weighting
    prior: float = 0.0
    """How strongly the counted cases are drawn to the whole cohort. See ``pooling``."""
    conformal: float | None = None
    """Of edition 1 only: one limit for all classes."""
    limits: Limits | None = None
    skill: float | None = None
    """Of edition 1 only."""
    edition: int = 1
    model: OutcomeModel | None = None
    """None for plain votes."""
    learned_from: str = ""
    """A digest of what the model was fitted on."""
    competing: tuple[str, ...] = ()
    trend: Floats | None = None
    lean: float = 0.0
    """See ``pooling.Adjusted`` for both."""
    doubt: Floats | None = None
    """For each class, or for the number: the score that 90% of held-out cases stay within."""
    score: Score | None = None
    """The held-out cases' AUC, R² or concordance; None if their outcomes are too alike."""
    skilled: bool = True
    """False if that was not clearly better than chance."""
    recalibration: Recalibration | None = None
    """The level of another site, once the user has adopted it."""
    further: tuple["Calibration", ...] = ()
    """Of the further outcomes, in their order."""
    treatment: Any = None
    """The models that compare treatments, where the cases have one."""

    @property
    def outdated(self) -> bool:
        """Whether an earlier version made it, by a method that has since been corrected."""
        return self.edition < _EDITION

    def pool(self, matcher: Matcher, queries: Queries, votes: Votes) -> Pooled:
        """The estimates from these votes."""
        pooled = Pooled(kind_of(matcher.cases), queries, votes, self.prior)
        if self.model is None:
            return pooled
        if self.competing != _competing(matcher.cases):
            raise ValueError("the competing statuses have changed: calibrate again")
        pooled = pooling.adjust(pooled, self.model, matcher.codes, self.trend, self.lean)
        if self.recalibration and self.recalibration.holds(matcher.cases):
            return Recalibrated.of(pooled, self.recalibration)
        return pooled


def calibrate(
    matcher: Matcher,
    *,
    counted: int | None = None,
    doubt: bool = False,
    adjust: bool = True,
    earlier: Calibration | None = None,
    progress: Progress = silent,
) -> Calibration:
    """Fit the adjustment, choose how many cases to count, and learn the limits of doubt.

    Without ``adjust`` the votes are plain. ``counted`` fixes their number too, and nothing is then
    held out, unless ``doubt`` asks for the limits all the same. The model of an ``earlier``
    calibration is kept if it is of the same cases and features.
    """
    cases = matcher.cases
    weighting: Weighting = "tapered" if counted is None else "inverse"
    if matcher.distance.votes_by_similarity:
        weighting = "similarity"
    calibration = Calibration(counted or _COUNTS[0], weighting, edition=_EDITION)
    if counted is not None:
        check_count("k", counted, 1, 10**9)
        if not doubt:
            return calibration

    rows, drawn = _held_out_rows(matcher)
    trials = [(calibration.counted, 0.0)]
    kind = kind_of(cases) if cases.target.kind != "none" and len(rows) else None
    if kind and counted is None:
        if adjust:
            calibration = _with_model(calibration, matcher, earlier, part(progress, 0, 0.3))
            progress = part(progress, 0.3, 1)
        visits = bool(cases.schema.timing and cases.schema.timing.visits)
        trials = _adjusted_trials(kind, visits) if calibration.model else _plain_trials(kind)
    if matcher.distance.held_out != "unsupervised" and len(np.unique(matcher.folds[rows])) > 1:
        matcher.complete(part(progress, 0, 0.7))
        progress = part(progress, 0.7, 1)
    queries = matcher.stored(rows)
    nearest = find_nearest(matcher, queries, max(trials)[0], progress=progress)
    if kind:
        calibration = _tuned(calibration, matcher, queries, drawn, nearest, trials)
    nearest = Nearest(nearest.rows[:drawn], nearest.distances[:drawn]).first(calibration.counted)
    limits = learn_limits(matcher, queries.codes[:drawn], nearest)
    adopted = earlier.recalibration if earlier else None
    return replace(calibration, limits=limits, recalibration=adopted)


def _competing(cases: CaseBase) -> tuple[str, ...]:
    outcome = cases.schema.outcome
    return tuple(sorted(outcome.competing)) if isinstance(outcome, TimeOutcome) else ()


def _with_model(
    calibration: Calibration, matcher: Matcher, earlier: Calibration | None, progress: Progress
) -> Calibration:
    cases, encoding, used = matcher.cases, matcher.encoding, _weighted_features(matcher)
    source = _digest(matcher)
    calibration = replace(calibration, learned_from=source, competing=_competing(cases))
    if (
        earlier
        and earlier.model
        and (earlier.learned_from, earlier.competing) == (source, calibration.competing)
        and np.array_equal(earlier.model.used, used)
    ):
        return replace(calibration, model=earlier.model)
    model = fit_model(
        matcher.codes,
        cases.target,
        cases.patients,
        numeric=~encoding.categorical | encoding.ordered,
        used=used,
        order=np.argsort(cases.id_ranks),
        progress=progress,
    )
    return replace(calibration, model=model)


def _digest(matcher: Matcher) -> str:
    """Of all that a model is fitted on, row by row."""
    cases, encoding, target = matcher.cases, matcher.encoding, matcher.cases.target
    digest = hashlib.sha256(repr(target.classes).encode())
    arrays = matcher.codes, encoding.ordered, target.values, target.events, cases.patients
    for array in (*arrays, cases.id_ranks):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def _weighted_features(matcher: Matcher) -> Bools:
    """A view that the user has given no weight has no say in the adjustment either."""
    weights = matcher.recipe.view_weights
    return np.array([not weights or weights.get(view, 0) > 0 for view in matcher.encoding.views])


def _held_out_rows(matcher: Matcher) -> tuple[Ints, int]:
    """A seeded sample and its size, then further cases of the classes that it has few of.

    It is drawn in id order, and fills fold by fold, as each fold costs a fit.
    """
    cases = matcher.cases
    usable = ~wholly_blank(matcher.codes)
    if cases.target.kind != "none":
        usable &= cases.target.known
    rows = np.argsort(cases.id_ranks)
    rows = np.random.default_rng(matcher.recipe.seed).permutation(rows[usable[rows]])
    rows = rows[np.argsort(-matcher.folds[rows], kind="stable")]
    size = _SLOW_SAMPLE if matcher.distance.costly else _SAMPLE
    if len(rows) <= size or cases.target.kind == "none":
        return rows[:size], min(size, len(rows))
    strata = kind_of(cases).strata(rows)
    firsts = [
        np.flatnonzero(strata == one)[: int(size * _PER_STRATUM)] for one in np.unique(strata)
    ]
    further = np.sort(np.concatenate(firsts))
    return np.append(rows[:size], rows[further[further >= size][: size // 2]]), size


def _plain_trials(kind: Kind) -> list[tuple[int, float]]:
    counts = [count for count in _COUNTS if count <= len(kind.rows) // 2] or [_COUNTS[0]]
    return [(count, prior) for count in counts for prior in kind.priors]


def _adjusted_trials(kind: Kind, visits: bool) -> list[tuple[int, float]]:
    """The usual count, which is the largest, and the usual prior come first.

    Of ``visits``, one is counted for each patient. A patient who dies has no later ones to offer,
    so the counted visits are too often last ones, and their departure is not believed by default.
    """
    offered = kind.size if visits else len(kind.rows)
    usual = _USUAL_COUNT * np.sqrt(kind.size) * offered / kind.size
    counts = [count for count in _COUNTS if count <= min(usual * 1.1, offered // 2)]
    priors = (_VISIT_PRIOR, *_PRIORS) if visits else _PRIORS
    return [(count, prior) for count in counts[::-2] or _COUNTS[:1] for prior in priors]


def _tuned(
    calibration: Calibration,
    matcher: Matcher,
    queries: Queries,
    drawn: int,
    nearest: Nearest,
    trials: list[tuple[int, float]],
) -> Calibration:
    """With the count and prior that did best on held-out cases, and the doubt that they leave."""
    cases, rows = matcher.cases, queries.rows
    kind, patients = kind_of(cases), cases.patients[rows]
    counts = dict.fromkeys(count for count, _ in trials)
    votes = {n: weigh(nearest.first(n), cases.patients, calibration.weighting) for n in counts}
    weights = case_weights(cases.target.take(rows), patients)
    of_row = np.unique(patients[:drawn], return_inverse=True)[1]

    def choose(rivals: Sequence[Pooled], handicaps: Floats | float) -> int:
        """The first stays unless another's loss is lower by so many standard errors."""
        figures = (rival.figures(kind.times, roughly=True)[:drawn] for rival in rivals)
        losses = (weights[:drawn] * kind.losses(rows[:drawn], one) for one in figures)
        lost = np.array([np.bincount(of_row, one) for one in losses])
        errors = np.sqrt(lost.shape[1]) * (lost - lost[0]).std(axis=1)
        return int((lost.sum(axis=1) + handicaps * errors).argmin())

    count, prior = trials[0]
    best = replace(calibration, prior=prior).pool(matcher, queries, votes[count])
    if isinstance(best, Adjusted):
        usual = best.under(votes[count])
        lean = _LEANS[choose([replace(usual, lean=lean) for lean in _LEANS], 0.5)]
        pooled = {n: replace(usual.under(own), lean=lean) for n, own in votes.items()}
        # Most differences are noise. Few cases widen the interval; a low prior lets in chance.
        handicaps = np.array([1 + (p < 4) + 1.3 * np.log(count / n) for n, p in trials])
        count, prior = trials[choose([replace(pooled[n], prior=p) for n, p in trials], handicaps)]
        best = replace(pooled[count], prior=prior)
        calibration = replace(calibration, trend=best.trend, lean=lean)
    else:
        count, prior = trials[choose([Pooled(kind, queries, votes[n], p) for n, p in trials], 0)]
        best = Pooled(kind, queries, votes[count], prior)
    figures = best.figures(kind.times)
    score = main_score(cases.target.take(rows), kind.ranking(figures), patients)
    return replace(
        calibration,
        counted=count,
        prior=prior,
        doubt=kind.limits(rows, figures, best.spreads(), weights),
        score=score,
        skilled=score is not None and score.beats(MAIN[cases.target.kind].chance),
    )
