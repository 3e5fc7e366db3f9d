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
from casekin.evidence.model.variables import Variables

_OUTER_CUT = 1.3  # a normal score
_CUTS_EACH, _CUTS_IN_ALL = 14, 240
_COMPONENTS = 20
_SPREAD = 0.4  # of a modifier's effect, in log odds for each of its standard deviations
_RISK_SHARE = 0.2  # of the prior chance of a modifier: that it is the patient's outlook itself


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

    def chances(self, count: int) -> Floats:
        """Of ``count`` candidates, the last of which is the outlook. Variables share alike."""
        chances = np.ones(count - 1)
        chances[: self._cut] = 0.5
        chances[len(chances) - self._cut * len(self._cuts) :] = 0.5 / len(self._cuts)
        return np.append((1 - _RISK_SHARE) * chances / (chances.sum() or 1), _RISK_SHARE)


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
