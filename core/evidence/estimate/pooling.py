"""Turns the votes of many queries into figures: as they are, or adjusted to each patient."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from casekin.arrays import Codes, Floats, Ints
from casekin.cases.outcomes import Target
from casekin.evidence.estimate.intervals import Z
from casekin.evidence.estimate.kinds import Kind
from casekin.evidence.estimate.model.fitting import OutcomeModel
from casekin.evidence.estimate.model.hazards import TimeLink
from casekin.evidence.estimate.model.links import Link, NumberLink
from casekin.evidence.estimate.model.regression import Regression
from casekin.evidence.estimate.model.variables import Values
from casekin.evidence.estimate.votes import Votes, ratio
from casekin.retrieval.queries import Queries
from casekin.threads import blocks

_BLOCK_CELLS = 250_000
_DEPARTURE = 0.5  # in log odds: how far similar cases may depart from the regression unseen
_MISFIT = 0.16  # in log odds: how far one patient may, whatever the cohort's size
_LEAN_UP, _LEAN_DOWN = 2.5, 2.0  # standard deviations
_STEEPER = 0.08  # than the fitted trend, or leaning would add to the scores' spread
_CARRY = 1.5  # in log odds: so far from the counted cases, half of their departure applies
_DISPERSION_PRIOR = 8
# Gauss-Legendre nodes and weights on the way from a case (0) to the patient (1).
_NODES, _NODE_WEIGHTS = 0.5 + np.array([-1, 0, 1]) * 0.15**0.5, np.array([5, 8, 5]) / 18
_NUDGE = 1e-5


@dataclass(frozen=True, eq=False)
class Pooled:
    """The counted cases' own figures, which the cohort joins as ``prior`` patients."""

    kind: Kind
    queries: Queries
    votes: Votes
    prior: float

    def figures(self, times: Floats, *, roughly: bool = False) -> Floats:
        """Queries by labels by times. A query that counts nobody gets the cohort's."""
        own = ratio(self.votes.effective, self.votes.effective + self.prior)[:, None, None]
        observed = self.kind.observed(self.votes, times)
        if (own == 1).all():
            return observed
        return own * observed + (1 - own) * self.kind.cohort(self.queries.rows, times)

    def bounds(self, times: Floats) -> tuple[Floats, Floats]:
        """How far ``figures`` may be off, apart from chance among the counted cases."""
        figures = self.figures(times)
        return figures, figures

    def spreads(self) -> Floats:
        return self.kind.spreads(self.votes)

    def predicted(self, times: Floats, doubt: Floats | None) -> dict[str, Any]:
        """Fields of ``Predictions``. See ``Kind.predicted``."""
        return self.kind.predicted(self.figures(times), self.spreads(), doubt)

    @property
    def unshifted(self) -> "Pooled":
        """Without any recalibration for another site."""
        return self

    def changes(self, label: int, time: float) -> Floats:
        """For one query, what each feature adds to the counted cases' figure."""
        return np.zeros(self.queries.codes.shape[1])

    def turns(self) -> Floats:
        """For one query and a time outcome, the times at which its figures can change."""
        return np.unique(self.kind.target.values[self.votes.of(0).rows])

    def only(self, query: int) -> Self:
        which = np.array([query])
        return replace(self, queries=self.queries.take(which), votes=self.votes.take(which))


@dataclass(frozen=True, eq=False)
class _Counted:
    """Stored cases as one regression sees them."""

    regression: Regression
    rows: Ints
    """Ascending."""
    scores: Floats
    tallies: Floats
    """What was seen, what was expected, and the squared standardised residual."""


@dataclass(frozen=True, eq=False)
class _Fold:
    """The queries that one regression answers for. The arrays have a row for each."""

    counted: _Counted
    which: Ints
    values: Values
    scores: Floats
    variances: Floats
    hidden: Floats
    patients: Floats
    """This and the last two pool each query's counted cases."""
    their_scores: Floats
    their_tallies: Floats

    @property
    def link(self) -> Link:
        return self.counted.regression.link

    def under(self, votes: Votes) -> "_Fold":
        rows, counted = votes.rows[self.which], self.counted
        places = np.searchsorted(counted.rows, rows.ravel())
        parts = votes.weights[self.which].ravel(), places, np.arange(len(rows) + 1) * rows.shape[1]
        weights = sparse.csr_array(parts, shape=(len(rows), len(counted.rows)))
        return replace(
            self,
            patients=votes.effective[self.which],
            their_scores=weights @ counted.scores,
            their_tallies=weights @ counted.tallies,
        )

    def only(self, query: int) -> "_Fold":
        at = np.flatnonzero(self.which == query)
        own = self.scores, self.variances, self.hidden
        theirs = self.patients, self.their_scores, self.their_tallies
        arrays = [array[at] for array in (*own, *theirs)]
        return _Fold(self.counted, np.zeros(1, dtype=np.int64), self.values.take(at), *arrays)

    def seen_and_expected(self) -> tuple[Floats, Floats]:
        seen, expected = np.hsplit(self.their_tallies[:, :-1], 2)
        return seen, expected


@dataclass(frozen=True, eq=False)
class Adjusted(Pooled):
    """The regression's figure for the patient, moved by how the counted cases departed from it.

    That is the same as moving each counted case by how it differs from the patient. ``prior`` is
    the number of expected events at which a departure is half believed.
    """

    codes: Codes
    """Of the stored cases."""
    folds: tuple[_Fold, ...]
    trend: Floats | None
    """The intercepts and slopes of the counted cases' mean scores on their patient's."""
    lean: float
    """The share of a departure from that trend that is believed."""

    def under(self, votes: Votes) -> "Adjusted":
        """With other votes among the same cases, and the trend that these queries show."""
        adjusted = replace(self, votes=votes, folds=tuple(fold.under(votes) for fold in self.folds))
        own = adjusted._each(lambda fold: fold.scores)
        theirs = adjusted._each(lambda fold: fold.their_scores)
        apart = own - own.mean(axis=0)
        slopes = ratio((apart * theirs).sum(axis=0), (apart**2).sum(axis=0)).clip(0, 1) + _STEEPER
        trend = np.stack([theirs.mean(axis=0) - slopes * own.mean(axis=0), slopes])
        return replace(adjusted, trend=trend)

    def figures(self, times: Floats, *, roughly: bool = False) -> Floats:
        return self._each(lambda fold: self._figures(fold, times, roughly))

    def bounds(self, times: Floats) -> tuple[Floats, Floats]:
        def ends(fold: _Fold) -> Floats:
            link = fold.link
            measured = fold.patients[:, None] / link.chance(fold.seen_and_expected()[1])
            local = 1 / (measured + (_DEPARTURE * link.unit) ** -2) + (_MISFIT * link.unit) ** 2
            reach = Z * np.sqrt(fold.variances + fold.hidden + local)
            figures, scores = self._figures(fold, times), self._scores(fold)
            return np.stack(link.bounds(figures, scores, reach, self._shifts(fold), times), axis=1)

        both = self._each(ends)
        return both[:, 0], both[:, 1]

    def spreads(self) -> Floats:
        def spread(fold: _Fold) -> Floats:
            if not isinstance(fold.link, NumberLink):
                return np.ones(len(fold.which))
            pull = _DISPERSION_PRIOR / (fold.patients[:, None] + _DISPERSION_PRIOR)
            dispersion = (1 - pull) * fold.their_tallies[:, -1:] + pull
            means = self._figures(fold, self.kind.times)[:, 0]
            return fold.link.spreads(means, dispersion, fold.variances + fold.hidden)[:, 0]

        return self._each(spread)

    def changes(self, label: int, time: float) -> Floats:
        """Each case's scores move straight to the patient's, and each feature gets its share."""
        (fold,), counted, times = self.folds, self.votes.of(0), np.array([time])
        regression, link = fold.counted.regression, fold.link.coarse(times)
        theirs = fold.counted.scores[np.searchsorted(fold.counted.rows, counted.rows)]
        moves = self._scores(fold) - theirs
        way = theirs + _NODES[:, None, None] * moves
        nudged = way + _NUDGE * np.eye(link.columns + 1, link.columns)[:, None, None]
        figures = link.figures(nudged.reshape(-1, link.columns), self._shifts(fold), times)
        figures = figures[:, label, 0].reshape(nudged.shape[:3])
        slopes = np.einsum("knc,n->ck", figures[:-1] - figures[-1], _NODE_WEIGHTS) / _NUDGE
        cases = regression.variables.read(self.codes[counted.rows], base=False)
        weights = slopes * counted.weights[:, None] * (1 - _few(fold.patients))
        return regression.differences(fold.values, cases, weights, moves)

    def turns(self) -> Floats:
        link = self.folds[0].link
        assert isinstance(link, TimeLink)
        return link.times

    def only(self, query: int) -> Self:
        fold = next(fold for fold in self.folds if query in fold.which)
        return replace(super().only(query), folds=(fold.only(query),))

    def _scores(self, fold: _Fold) -> Floats:
        """The patient's, leaning towards the counted cases' where those are unusually far off.

        The distance then knows something that the regression does not. The lean fades beyond the
        regression's own doubt, so that mild cases cannot talk down a sick patient's risk.
        """
        if self.trend is None:
            return fold.scores
        surprise = fold.their_scores - self.trend[0] - self.trend[1] * fold.scores
        reach = np.where(surprise > 0, _LEAN_UP, _LEAN_DOWN)
        fading = np.exp(-((surprise**2 / (reach**2 * fold.variances + 1e-12)) ** 2))
        return fold.scores + self.lean * fading * surprise

    def _shifts(self, fold: _Fold) -> Floats:
        """How the counted cases departed says less of a patient whose outlook is unlike theirs."""
        apart = np.abs(fold.scores - fold.their_scores).max(axis=1, keepdims=True)
        shifts = fold.link.shifts(*fold.seen_and_expected(), fold.patients, self.prior)
        return shifts / (1 + (apart / (_CARRY * fold.link.unit)) ** 2)

    def _figures(self, fold: _Fold, times: Floats, roughly: bool = False) -> Floats:
        link = fold.link.coarse(times) if roughly else fold.link
        figures = link.blurred(self._scores(fold), fold.hidden, self._shifts(fold), times)
        return figures + _few(fold.patients)[:, None, None] * (link.overall(times) - figures)

    def _each(self, work: Callable[[_Fold], Floats]) -> Floats:
        """The folds' results, in the order of the queries."""
        order = np.argsort(np.concatenate([fold.which for fold in self.folds]))
        return np.concatenate([work(fold) for fold in self.folds])[order]


def adjust(
    pooled: Pooled, model: OutcomeModel, codes: Codes, trend: Floats | None, lean: float
) -> Adjusted:
    """A stored patient is adjusted by a regression that never saw them."""
    kind, queries, votes = pooled.kind, pooled.queries, pooled.votes
    of_query = model.folds_of(queries.rows, kind.patients)
    # Any case with an outcome may stand in an empty place, where it has no weight.
    rows = np.where(votes.rows < 0, kind.rows[0], votes.rows)
    needed = {fold: np.unique(rows[of_query == fold]) for fold in np.unique(of_query).tolist()}
    folds = []
    for fold, counted in zip(needed, _scored(model, codes, kind.target, needed), strict=True):
        which, regression = np.flatnonzero(of_query == fold), counted.regression
        values = model.variables.read(queries.codes[which], base=False)
        own = (
            regression.scores(values),
            regression.variances(values),
            regression.hidden(values.codes),
        )
        nothing = np.zeros(0)
        folds.append(_Fold(counted, which, values, *own, nothing, nothing, nothing).under(votes))
    return Adjusted(kind, queries, votes, pooled.prior, codes, tuple(folds), trend, lean)


def _few(patients: Floats) -> Floats:
    """The cohort's share in an estimate: all with nobody counted, a quarter with one patient."""
    return 1 / (1 + 3 * patients**2)


def _scored(
    model: OutcomeModel, codes: Codes, target: Target, needed: dict[int, Ints]
) -> Iterator[_Counted]:
    """The rows ``needed`` by each fold. They are read once, a block at a time."""
    every = np.unique(np.concatenate(list(needed.values())))
    parts: dict[int, list[Floats]] = {fold: [] for fold in needed}
    for block in blocks(len(every), _BLOCK_CELLS // codes.shape[1]):
        rows = every[block]
        values = model.variables.read(codes[rows], base=False)
        for fold, own in needed.items():
            some = values if len(needed) == 1 else values.take(np.flatnonzero(np.isin(rows, own)))
            parts[fold].append(model.regressions[fold].scores(some))
    for fold, rows in needed.items():
        regression, scores, theirs = (
            model.regressions[fold],
            np.vstack(parts[fold]),
            target.take(rows),
        )
        gradient, information = regression.link.working(scores, theirs, 0)
        tallies = [*regression.link.tallies(scores, theirs), gradient**2 / information]
        yield _Counted(regression, rows, scores, np.column_stack(tallies))
