"""One Bayesian regression of an outcome on the variables, by Laplace's approximation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Codes, Floats, Ints
from casekin.cases.outcomes import OutcomeKind, Target
from casekin.evidence.estimate.model import search, shrinkage
from casekin.evidence.estimate.model.hazards import TimeLink
from casekin.evidence.estimate.model.links import ClassLink, Link, NumberLink
from casekin.evidence.estimate.model.search import Group, Residuals
from casekin.evidence.estimate.model.shrinkage import Family, Prior
from casekin.evidence.estimate.model.terms import Shape, Term, Terms, fit_terms
from casekin.evidence.estimate.model.variables import Values, Variables
from casekin.storable import storable

_LINKS: dict[OutcomeKind, Callable[[Target, Floats], list[Link]]] = {
    "class": ClassLink.starts,
    "number": NumberLink.starts,
    "time": TimeLink.starts,
}
_SEARCHES = 2
_MOST_SEARCHED_COLUMNS = 4
_LONGEST_STEP = 4.0
_NEGLIGIBLE = 2e-5  # of deviance, for each case
_MOST_GAIN = 1.2
_MARGIN = 0.25  # standard deviations by which a score may pass those of the cases


@storable("model-regression")
@dataclass(frozen=True, eq=False)
class Regression:
    variables: Variables
    terms: Terms
    link: Link
    coefficients: Floats
    """The intercept, the base and the terms, by columns."""
    covariance: Floats
    """One matrix for each column."""
    slopes: Floats
    """Variables by columns: the base's coefficients, as those of the lines."""
    limits: Floats
    """The lowest and the highest scores that are given."""
    stakes: Floats
    """Features by columns: the variance that a blank hides, apart from a number's line."""
    usually_hidden: Floats
    """What blanks hid in the average case learned from."""

    def scores(self, values: Values) -> Floats:
        return self._unlimited(values).clip(*self.limits)

    def variances(self, values: Values) -> Floats:
        """Of the scores, from the doubt in the coefficients."""
        # Not BLAS, whose rounding would depend on the other cases in a batch.
        base = values.lines
        if self.variables.wide:
            base = np.einsum("cv,vb->cb", base, self.variables.components)
        design = np.column_stack([np.ones(len(values)), base, self._terms(values)])
        halves = (np.einsum("ct,tu->cu", design, one.astype(float)) for one in self.covariance)
        return np.column_stack([(half * design).sum(axis=1) for half in halves]).clip(0)

    def hidden(self, codes: Codes) -> Floats:
        """The variance of the scores over what the blanks might be, beyond the usual.

        The usual blanks have already blunted the coefficients and raised the noise.
        """
        hidden = _hidden(self.variables, self.slopes, self.stakes, codes)
        return np.maximum(hidden - self.usually_hidden, 0)

    def differences(self, patient: Values, cases: Values, weights: Floats, moves: Floats) -> Floats:
        """Each feature's part in the sum of ``weights`` times ``moves``, both cases by columns.

        ``moves`` lead from each case's scores to the patient's. An interaction is split as
        Shapley's value splits it.
        """
        full = (weights * (self._unlimited(patient) - self._unlimited(cases))).sum(axis=0)
        made = np.divide(
            (weights * moves).sum(axis=0), full, out=np.ones_like(full), where=full != 0
        )
        weights = weights * made.clip(0.5, 1.5)

        count, features = cases.codes.shape[1], self.variables.features
        lines = np.einsum("cv,ck->vk", patient.lines - cases.lines, weights) * self.slopes
        parts = np.bincount(features, lines.sum(axis=1), count).astype(float)
        own, theirs = (self.terms.factors(self.variables, side) for side in (patient, cases))
        for moved, other in (self.terms.pairs.T, self.terms.pairs.T[::-1]):
            changes = (own - theirs)[moved] * (own + theirs)[other] / 2
            changes = np.einsum("tc,ck->tk", changes, weights) * self._term_coefficients
            parts += np.bincount(features[self.terms.variables[moved]], changes.sum(axis=1), count)
        return parts

    def _unlimited(self, values: Values) -> Floats:
        terms = self._terms(values)
        columns = zip(self.slopes.T.copy(), self._term_coefficients.T.copy(), strict=True)
        return self.coefficients[0] + np.column_stack(
            [
                np.einsum("cv,v->c", values.lines, a) + np.einsum("ct,t->c", terms, b)
                for a, b in columns
            ]
        )

    def _terms(self, values: Values) -> Floats:
        return np.ascontiguousarray(self.terms.read(self.variables, values).T)

    @property
    def _term_coefficients(self) -> Floats:
        return self.coefficients[len(self.coefficients) - len(self.terms) :]


def fit_regression(
    variables: Variables, values: Values, target: Target, weights: Floats
) -> Regression:
    """The cases, in random order, all have an outcome. A weight of 1 is one patient."""
    fits = [
        _Fit(variables, values, target, weights, link)
        for link in _LINKS[target.kind](target, weights)
    ]
    for fit in fits:
        fit.grow()
    return (fits[0] if len(fits) == 1 else _closest(fits)).regression()


def _closest(fits: "list[_Fit]") -> "_Fit":
    """Among fits of a positive number, by squared error relative to its size."""
    seen, _ = fits[0].link.tallies(fits[0].scores, fits[0].target)
    means = np.array([fit.link.tallies(fit.scores, fit.target)[1] for fit in fits])
    sizes = np.maximum(means.mean(axis=0), seen.mean() / 10)
    return fits[int(((means - seen) ** 2 / sizes).sum(axis=(1, 2)).argmin())]


class _Fit:
    """A regression while terms are being added to it."""

    def __init__(
        self, variables: Variables, values: Values, target: Target, weights: Floats, link: Link
    ) -> None:
        self.variables, self.values, self.target = variables, values, target
        self.weights, self.link = weights, link
        self.design = np.vstack([np.ones(len(values)), values.base.T])
        self.base = len(self.design)
        self.groups: list[Group] = []
        self.scores = np.zeros((len(values), link.columns))
        self.coefficients = np.zeros((self.base, link.columns))
        self.variances = np.tile(self._prior().first_variances(), (link.columns, 1))
        self.residuals: list[Residuals] = []
        self.importance = np.zeros(self.base)
        self.gain = 1.0

    def grow(self) -> None:
        self._solve(3)
        if len(self.variables.features):
            columns = range(self.link.columns)
            searched = columns if len(columns) <= _MOST_SEARCHED_COLUMNS else ()
            if self.variables.wide:
                found = [search.single_lines(self.values, self.residuals[k]) for k in searched]
                self._add([group for groups in found for group in groups])
            else:
                smooth, order = search.smooth_terms(
                    self.variables, self.values, self._strengths(), self.residuals
                )
                self._add(smooth)
                self._search(order, searched)
        self._prune()
        self._solve(3)
        self._spread_out()

    def regression(self) -> Regression:
        variables, terms = self.variables, fit_terms(self._terms, self.variables, self.values)
        slopes = self.coefficients[1 : self.base]
        slopes = variables.components @ slopes if variables.wide else slopes
        margin = _MARGIN * self.scores.std(axis=0)
        stakes = self._stakes(terms, slopes)
        return Regression(
            variables,
            terms,
            self.link.finished(self.scores, self.target, self.weights),
            self.coefficients,
            np.array([one.covariance * self.gain for one in self.residuals], dtype=np.float32),
            slopes,
            np.stack([self.scores.min(axis=0) - margin, self.scores.max(axis=0) + margin]),
            stakes,
            _hidden(variables, slopes, stakes, self.values.codes[:500]).mean(axis=0),
        )

    @property
    def _terms(self) -> list[Term]:
        return [term for _, terms in self.groups for term in terms]

    def _search(self, order: Ints, columns: range | tuple[()]) -> None:
        for _ in range(_SEARCHES):
            found = [
                group
                for k in columns
                for group in search.sharp_terms(
                    self.variables, self.values, order, self.residuals[k], self._terms
                )
            ]
            if not found:
                break
            self._add(found)

    def _add(self, groups: list[Group]) -> None:
        groups = list({tuple(terms): (family, terms) for family, terms in groups}.values())
        if not groups:
            return
        added = fit_terms([t for _, terms in groups for t in terms], self.variables, self.values)
        self.groups += groups
        self.design = np.vstack([self.design, added.read(self.variables, self.values)])
        self.coefficients = np.pad(self.coefficients, ((0, len(added)), (0, 0)))
        first = self._prior().first_variances()[-len(added) :]
        self.variances = np.hstack([self.variances, np.tile(first, (len(self.variances), 1))])
        self._solve(2)

    def _prune(self) -> None:
        """Terms that have been shrunk to nothing would only slow the answers."""
        of_term = np.repeat(np.arange(len(self.groups)), [len(terms) for _, terms in self.groups])
        matters = np.bincount(of_term, self.importance[self.base :]) > _NEGLIGIBLE
        kept = np.concatenate([np.ones(self.base, bool), matters[of_term]])
        self.groups = [group for group, keep in zip(self.groups, matters, strict=True) if keep]
        self.design, self.coefficients = self.design[kept], self.coefficients[kept]
        self.variances = self.variances[:, kept[1:]]
        self.scores = self.design.T @ self.coefficients

    def _spread_out(self) -> None:
        """Shrunk scores vary less than the true ones, which understates the highest risks.

        Dividing by their reliability makes them right on average at any true score. Their squared
        error grows by the same factor.
        """
        sample = self.design[:, :2000] - self.design[:, :2000].mean(axis=1, keepdims=True)
        doubt = sum(((one.covariance @ sample) * sample).sum(0).mean() for one in self.residuals)
        gain = min(1 + doubt / (self.scores.var(axis=0).sum() + 1e-12), _MOST_GAIN)
        self.coefficients[1:] *= gain
        self.gain = gain
        self.scores = self.design.T @ self.coefficients
        for column in [*range(self.link.columns)] * 2:
            gradient, information = self._working(column)
            move = gradient.sum() / (information.sum() + 1)
            self.coefficients[0, column] += move
            self.scores[:, column] += move

    def _solve(self, steps: int) -> None:
        """Newton's method, one column at a time, with the prior learned on the way."""
        prior = self._prior()
        for _ in range(steps):
            self.importance, self.residuals = np.zeros(len(self.design)), []
            for column in range(self.link.columns):
                gradient, information = self._working(column)
                rooted = self.design * np.sqrt(information)
                gram, now = rooted @ rooted.T, self.coefficients[:, column]
                best, covariance, self.variances[column] = prior.solve(
                    gram, self.design @ gradient + gram @ now, self.variances[column]
                )
                move = (best - now) @ self.design
                share = _LONGEST_STEP / max(np.abs(move).max(), _LONGEST_STEP)
                self.coefficients[:, column] += share * (best - now)
                self.scores[:, column] += share * move
                left = gradient - information * move
                self.residuals.append(Residuals(left, information, self.design, covariance))
                self.importance += (best**2 + np.diag(covariance)) * np.diag(gram) / len(move)
            self.link = self.link.refitted(self.scores, self.target, self.weights)

    def _working(self, column: int) -> tuple[Floats, Floats]:
        gradient, information = self.link.working(self.scores, self.target, column)
        return self.weights * gradient, self.weights * information

    def _strengths(self) -> Floats:
        """How much of the outcome each line accounts for, as a squared z statistic would say."""
        information = [one.information.sum() for one in self.residuals]
        return self.coefficients[1:] ** 2 @ information * self.values.lines.var(axis=0)

    def _prior(self) -> Prior:
        variables = self.variables
        families: list[Family] = [shrinkage.COMPONENTS]
        groups = np.zeros(self.base - 1, dtype=int)
        if not variables.wide:
            # The categories of one feature share a variance.
            keys, groups = np.unique(
                2 * variables.features + variables.marks_blank, return_inverse=True
            )
            families = [shrinkage.BLANKS if key % 2 else shrinkage.LINES for key in keys]
        sizes = [len(terms) for _, terms in self.groups]
        added = len(families) + np.repeat(np.arange(len(sizes)), sizes)
        return Prior(np.concatenate([groups, added]), families + [f for f, _ in self.groups])

    def _stakes(self, terms: Terms, slopes: Floats) -> Floats:
        variables, sample = self.variables, self.values.take(slice(2000))
        filled = np.maximum((~np.isnan(sample.codes)).mean(axis=0), 0.01)[:, None]
        stakes = np.zeros((len(filled), self.link.columns))
        squares = sample.lines.var(axis=0)[:, None] * slopes**2
        if variables.wide:
            # Variables that go together are usually blank together, and then hide more.
            squares *= np.maximum((sample.lines @ slopes).var(axis=0) / (squares.sum(0) + 1e-12), 1)
        else:
            squares[variables.marks_blank] = squares[: variables.numbers] = 0
        np.add.at(stakes, variables.features, squares)
        sources = np.where(terms.shapes == Shape.ONE, -1, variables.features[terms.variables])
        sources, read = sources[terms.pairs], self.design[self.base :, : len(sample)]
        for feature in np.unique(sources[sources >= 0]):
            own = (sources == feature).any(axis=1)
            stakes[feature] += (read[own].T @ self.coefficients[self.base :][own]).var(axis=0)
        return stakes / filled


def _hidden(variables: Variables, slopes: Floats, stakes: Floats, codes: Codes) -> Floats:
    blank = np.isnan(codes)
    known = np.column_stack([(blank * column).sum(axis=1) for column in stakes.T])
    return known + variables.unknown(codes, slopes)
