"""Turns the votes of many queries into figures: as they are, or adjusted to each patient."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from casekin.arrays import Codes, Floats, Ints
from casekin.evidence.intervals import Z
from casekin.evidence.kinds import Kind
from casekin.evidence.model.fitting import OutcomeModel
from casekin.evidence.model.hazards import TimeLink
from casekin.evidence.model.links import Link, NumberLink
from casekin.evidence.model.regression import Regression
from casekin.evidence.model.variables import Values
from casekin.evidence.votes import Votes, ratio
from casekin.retrieval.queries import Queries
from casekin.threads import blocks

_BLOCK_CELLS = 250_000
_DEPARTURE = 0.5  # in log odds: how far similar cases may depart from the regression unseen
_MISFIT = 0.12  # in log odds: how far one patient may, whatever the cohort's size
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

    def changes(self, label: int, time: float) -> Floats:
        """For one query, what each feature adds to the counted cases' figure."""
        return np.zeros(self.queries.codes.shape[1])

    def turns(self) -> Floats:
        """For one query and a time outcome, the times at which its figures can change."""
        return np.unique(self.kind.target.values[self.votes.of(0).rows])

    def only(self, query: int) -> "Pooled":
        which = np.array([query])
        return replace(self, queries=self.queries.take(which), votes=self.votes.take(which))


@dataclass(frozen=True, eq=False)
class _Fold:
    """Queries that one regression answers for, and the cases that they count, as it sees both."""

    regression: Regression
    which: Ints
    values: Values
    scores: Floats
    hidden: Floats
    rows: Ints
    """The counted cases, ascending. The last two fields follow them."""
    case_scores: Floats
    tallies: Floats
    """What was seen, what was expected, and the squared standardised residual."""


@dataclass(frozen=True, eq=False)
class _Local:
    """A fold's counted cases, pooled for each of its queries."""

    fold: _Fold
    patients: Floats
    seen: Floats
    expected: Floats
    dispersion: Floats

    def only(self, query: int) -> "_Local":
        fold, at = self.fold, np.flatnonzero(self.fold.which == query)
        one = replace(
            fold,
            which=np.zeros(1, dtype=np.int64),
            values=fold.values.take(at),
            scores=fold.scores[at],
            hidden=fold.hidden[at],
        )
        return _Local(one, self.patients[at], self.seen[at], self.expected[at], self.dispersion[at])


@dataclass(frozen=True, eq=False)
class Adjusted(Pooled):
    """The regression's figure for the patient, moved by how the counted cases departed from it.

    That is the same as moving each counted case by how it differs from the patient. ``prior`` is
    the number of expected events at which a departure is half believed.
    """

    codes: Codes
    """Of the stored cases."""
    locals: tuple[_Local, ...]

    def under(self, votes: Votes) -> "Adjusted":
        """With other votes among the same cases."""
        pooled = tuple(_pooled(local.fold, votes) for local in self.locals)
        return replace(self, votes=votes, locals=pooled)

    def figures(self, times: Floats, *, roughly: bool = False) -> Floats:
        return self._each(lambda local: self._figures(local, times, roughly))

    def bounds(self, times: Floats) -> tuple[Floats, Floats]:
        def ends(local: _Local) -> Floats:
            fold, link = local.fold, local.fold.regression.link
            shifts = self._shifts(local)
            measured = local.patients[:, None] / link.chance(local.expected)
            variances = 1 / (measured + (_DEPARTURE * link.unit) ** -2) + (_MISFIT * link.unit) ** 2
            variances += fold.regression.variances(fold.values) + fold.hidden
            figures = self._figures(local, times, roughly=False)
            reach = Z * np.sqrt(variances)
            return np.stack(link.bounds(figures, fold.scores, reach, shifts, times), axis=1)

        both = self._each(ends)
        return both[:, 0], both[:, 1]

    def spreads(self) -> Floats:
        def spread(local: _Local) -> Floats:
            fold, link = local.fold, local.fold.regression.link
            if not isinstance(link, NumberLink):
                return np.ones(len(fold.which))
            means = self._figures(local, self.kind.times, roughly=False)[:, 0]
            doubt = fold.regression.variances(fold.values) + fold.hidden
            return link.spreads(means, local.dispersion[:, None], doubt)[:, 0]

        return self._each(spread)

    def changes(self, label: int, time: float) -> Floats:
        """Each case's scores move straight to the patient's, and each feature gets its share."""
        (local,), counted, times = self.locals, self.votes.of(0), np.array([time])
        fold, regression = local.fold, local.fold.regression
        theirs = fold.case_scores[np.searchsorted(fold.rows, counted.rows)]
        link, shifts = regression.link.coarse(times), self._shifts(local)
        way = theirs + _NODES[:, None, None] * (fold.scores - theirs)
        nudged = way + _NUDGE * np.eye(link.columns + 1, link.columns)[:, None, None]
        figures = link.figures(nudged.reshape(-1, link.columns), shifts, times)
        figures = figures[:, label, 0].reshape(nudged.shape[:3])
        slopes = np.einsum("knc,n->ck", figures[:-1] - figures[-1], _NODE_WEIGHTS) / _NUDGE
        cases = regression.variables.read(self.codes[counted.rows], base=False)
        weights = slopes * counted.weights[:, None] * (1 - _few(local.patients))
        return regression.differences(fold.values, cases, weights)

    def turns(self) -> Floats:
        link = self.locals[0].fold.regression.link
        assert isinstance(link, TimeLink)
        return link.times

    def only(self, query: int) -> "Adjusted":
        local = next(local for local in self.locals if query in local.fold.which)
        return replace(super().only(query), locals=(local.only(query),))  # type: ignore[call-arg, return-value]

    def _shifts(self, local: _Local) -> Floats:
        link = local.fold.regression.link
        return link.shifts(local.seen, local.expected, local.patients, self.prior)

    def _figures(self, local: _Local, times: Floats, roughly: bool) -> Floats:
        fold, regression = local.fold, local.fold.regression
        link: Link = regression.link.coarse(times) if roughly else regression.link
        figures = link.blurred(fold.scores, fold.hidden, self._shifts(local), times)
        return figures + _few(local.patients)[:, None, None] * (link.overall(times) - figures)

    def _each(self, work: Callable[[_Local], Floats]) -> Floats:
        """The folds' results, in the order of the queries."""
        order = np.argsort(np.concatenate([local.fold.which for local in self.locals]))
        return np.concatenate([work(local) for local in self.locals])[order]


def adjust(pooled: Pooled, model: OutcomeModel, codes: Codes) -> Adjusted:
    """A stored patient is adjusted by a regression that never saw them."""
    folds = tuple(_pooled(fold, pooled.votes) for fold in _folds(pooled, model, codes))
    return Adjusted(pooled.kind, pooled.queries, pooled.votes, pooled.prior, codes, folds)


def _few(patients: Floats) -> Floats:
    """The cohort's share in an estimate: all with nobody counted, a quarter with one patient."""
    return 1 / (1 + 3 * patients**2)


def _folds(pooled: Pooled, model: OutcomeModel, codes: Codes) -> Iterator[_Fold]:
    queries, votes, variables = pooled.queries, pooled.votes, model.variables
    of_query = model.folds_of(queries.rows, pooled.kind.patients)
    # Row 0 of the known cases stands in an empty place, where it has no weight.
    counted = np.where(votes.rows < 0, pooled.kind.rows[0], votes.rows)
    needed = {fold: np.unique(counted[of_query == fold]) for fold in np.unique(of_query).tolist()}
    every = np.unique(np.concatenate(list(needed.values())))
    scores: dict[int, list[Floats]] = {fold: [] for fold in needed}
    for block in blocks(len(every), _BLOCK_CELLS // codes.shape[1]):
        rows = every[block]
        values = variables.read(codes[rows], base=False)
        for fold, own in needed.items():
            some = values if len(needed) == 1 else values.take(np.flatnonzero(np.isin(rows, own)))
            scores[fold].append(model.regressions[fold].scores(some))

    for fold, rows in needed.items():
        regression, which = model.regressions[fold], np.flatnonzero(of_query == fold)
        link, target, theirs = (
            regression.link,
            pooled.kind.target.take(rows),
            np.vstack(scores[fold]),
        )
        gradient, information = link.working(theirs, target, 0)
        tallies = np.column_stack([*link.tallies(theirs, target), gradient**2 / information])
        values = variables.read(queries.codes[which], base=False)
        own, hidden = regression.scores(values), regression.hidden(values.codes)
        yield _Fold(regression, which, values, own, hidden, rows, theirs, tallies)


def _pooled(fold: _Fold, votes: Votes) -> _Local:
    rows, patients = votes.rows[fold.which], votes.effective[fold.which]
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    weights = votes.weights[fold.which].ravel(), np.searchsorted(fold.rows, rows.ravel()), starts
    means = sparse.csr_array(weights, shape=(len(rows), len(fold.rows))) @ fold.tallies
    seen, expected = np.hsplit(means[:, :-1], 2)
    dispersion = (patients * means[:, -1] + _DISPERSION_PRIOR) / (patients + _DISPERSION_PRIOR)
    return _Local(fold, patients, seen, expected, dispersion)
