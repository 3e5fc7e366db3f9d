"""Features with which the difference between options varies, looked for in the whole cohort.

The distance knows nothing of treatment, so similar cases may straddle a subgroup that it works in.
Each round averages over all models with one modifier or none, by their evidence: the single-effect
regression of Wang et al. (2020), here on weighted scores.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from casekin.arrays import Codes, Floats, Ints
from casekin.evidence.estimate.model.variables import Variables
from casekin.threads import one_blas_thread

_OUTER_CUT = 1.3  # a normal score
_CUTS_EACH, _CUTS_IN_ALL = 14, 240
_COMPONENTS = 20
_SPREAD = 0.4  # of a modifier's effect, in log odds for each of its standard deviations
_RISK_SHARE = 0.2  # of the prior chance of a modifier: that it is the patient's outlook itself
_PAIR_ODDS = 0.3  # of a subgroup that takes two features to mark out, against any single modifier
_SCREENED, _PAIRS_KEPT = 600, 30


@dataclass(frozen=True, eq=False)
class Candidates:
    """Each variable as a line, and each number cut in two at several places."""

    variables: Variables

    @property
    def _cut(self) -> int:
        """How many variables are cut."""
        return 0 if self.variables.wide else self.variables.numbers

    @cached_property
    def _cuts(self) -> Floats:
        count = int(np.clip(_CUTS_IN_ALL // max(self._cut, 1), 1, _CUTS_EACH))
        return _OUTER_CUT * (2 * (np.arange(count) + 0.5) / count - 1)

    def read(self, codes: Codes) -> Floats:
        variables = self.variables
        lines = variables.read(codes, base=False).lines
        if variables.wide:
            return np.einsum("cv,vb->cb", lines, variables.components[:, :_COMPONENTS])
        blank = np.isnan(codes[:, variables.features[: self._cut]])[..., None]
        above = lines[:, : self._cut, None] - self._cuts
        above = np.where(blank, 0.5 + np.tanh(above) / 2, above > 0)
        return np.hstack([lines, above.reshape(len(codes), -1)])

    def marks(self, candidates: Floats) -> Floats:
        """The categories and the cuts among ``candidates``, from 0 to 1."""
        lines = len(self.variables.features)
        if self.variables.wide:
            return candidates[:, :0]
        cuts = candidates[:, lines : lines + self._cut * len(self._cuts)]
        return np.hstack([candidates[:, self._cut : lines] > 0, cuts])

    def chances(self, count: int) -> Floats:
        """Of ``count`` candidates, the last of which is the outlook. Variables share alike."""
        chances = np.ones(count - 1)
        chances[: self._cut] = 0.5
        chances[len(chances) - self._cut * len(self._cuts) :] = 0.5 / len(self._cuts)
        return np.append((1 - _RISK_SHARE) * chances / (chances.sum() or 1), _RISK_SHARE)

    def mark_chances(self, count: int) -> Floats:
        """As ``chances``, for ``marks``."""
        return (
            self.chances(count)[:0] if self.variables.wide else self.chances(count)[self._cut : -1]
        )


@dataclass(frozen=True, eq=False)
class Pairs:
    """Subgroups such as "young women": two marks, each either held or not."""

    marks: Ints
    held: Ints
    """Both two by pairs."""
    chances: Floats

    def read(self, marks: Floats) -> Floats:
        own = marks[:, self.marks]
        return np.where(self.held, own, 1 - own).prod(axis=1)


NO_PAIRS = Pairs(np.zeros((2, 0), np.int64), np.zeros((2, 0), np.int64), np.zeros(0))


def likeliest_pairs(
    marks: Floats, chances: Floats, given: Ints, count: int, errors: Floats, slopes: Floats
) -> Pairs:
    """The rest are too many to keep, and would get next to no share. ``chances`` are the marks'."""
    firsts, seconds = np.triu_indices(marks.shape[1], 1)
    if not len(firsts):
        return NO_PAIRS

    def sums(weights: Floats) -> Floats:
        """Over neither mark, the second, the first and both, for each pair in turn."""
        with one_blas_thread():
            crossed, each = (marks.T * weights) @ marks, weights @ marks
        both, first, second = crossed[firsts, seconds], each[firsts], each[seconds]
        neither = weights.sum() - first - second + both
        return np.concatenate([neither, second - both, first - both, both])

    sizes = sums(slopes) / slopes.sum()
    spreads, strengths = sizes * (1 - sizes), np.zeros(len(sizes))
    for option in range(1 if count == 2 else count):
        own = ((given == option) - 1 / count) * errors
        pulls = sums(own) - sizes * own.sum()
        strengths = np.maximum(strengths, pulls**2 / np.maximum(spreads, 0.03))
    best = np.argsort(-strengths.round(9), kind="stable")[:_SCREENED]
    sides, places = np.divmod(best, len(firsts))
    priors = chances[firsts] * chances[seconds]
    # A number with few values has many cuts that are the same.
    keys = np.stack([-strengths[best], sizes[best]]).round(7)
    _, kept, same = np.unique(keys, axis=1, return_index=True, return_inverse=True)
    shares = np.bincount(same.ravel(), priors[places])[:_PAIRS_KEPT] / (4 * priors.sum())
    sides, places = sides[kept[:_PAIRS_KEPT]], places[kept[:_PAIRS_KEPT]]
    held = np.stack(np.divmod(sides, 2))
    return Pairs(np.stack([firsts[places], seconds[places]]), held, _PAIR_ODDS * shares)


@dataclass(frozen=True, eq=False)
class Modifier:
    """Options by candidates: the mean and the mean square of what a unit adds under the option."""

    centres: Floats
    means: Floats
    squares: Floats

    def moves(self, candidates: Floats) -> Floats:
        """Cases by options."""
        moves = np.einsum("cj,oj->co", candidates - self.centres, self.means)
        return moves - moves.mean(axis=1, keepdims=True)

    def covariance(self, way: Floats) -> Floats:
        """Of the options' moves along a ``way`` between two sets of candidates."""
        means = (self.means * way).sum(axis=1)
        return np.diag((self.squares * way**2).sum(axis=1)) - np.outer(means, means)


def fit_modifier(
    candidates: Floats, chances: Floats, given: Ints, count: int, errors: Floats, slopes: Floats
) -> Modifier:
    """``errors`` and ``slopes`` carry weights under which all ``count`` options look alike."""
    centres = np.average(candidates, axis=0, weights=slopes)
    apart = candidates - centres
    squared = apart**2
    spreads = np.average(squared, axis=0, weights=slopes)
    contrasts = (given == np.arange(count)[:, None]) - 1 / count

    pulls = np.einsum("oc,cj->oj", contrasts * errors, apart)
    steepness = np.einsum("oc,cj->oj", contrasts**2 * slopes, squared) + 1e-12
    # A rare candidate's own residuals may all be small by chance, so the average is its floor.
    noise = (contrasts * errors) ** 2
    usual = steepness * (noise.sum(axis=1) / (contrasts**2 * slopes).sum(axis=1))[:, None]
    noise = np.maximum(np.einsum("oc,cj->oj", noise, squared), usual) + 1e-24
    variances, priors = noise / steepness**2, _SPREAD**2 / np.maximum(spreads, 0.05)

    believed = priors / (priors + variances)
    evidence = (np.log(variances / (priors + variances)) + believed * pulls**2 / noise) / 2
    logs = np.where(spreads > 1e-9, evidence + np.log(chances / count), -np.inf)
    shares = softmax(np.append(logs, 0.0))[:-1].reshape(logs.shape)
    effects = believed * pulls / steepness
    return Modifier(centres, shares * effects, shares * (effects**2 + believed * variances))
