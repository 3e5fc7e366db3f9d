"""Feature weights from relative comparisons (Schultz and Joachims 2003) and from emphasis.

Both give the two things that steering takes: weights for plain resemblance, and its share.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from casekin.arrays import Codes, Floats

_TRUST = 4.0  # the learned distance's weight before any comparison, in units of the margin
_FIT = 2.0  # the SVM's C
_DOUBT = 4.0  # the learned distance counts as at least this many marks
_SHORTEST = 0.05
_LEAST_RAISED = 0.05


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One row for each statement that a case is closer to a patient than another case is."""

    learned: Floats
    """The farther case's learned distance minus the closer one's."""
    features: Floats
    """The same for each feature's difference."""
    weights: Floats


def feature_gaps(patient: Codes, cases: Codes) -> Floats:
    """Gower's terms. A blank gets the pair's mean, which is what leaving it out comes to."""
    gaps = np.minimum(np.abs(cases - patient), 1.0)
    blank = np.isnan(gaps)
    means = np.nansum(gaps, axis=1) / np.maximum((~blank).sum(axis=1), 1)
    return np.where(blank, means[:, None], gaps)


def learn_weights(comparisons: Comparisons) -> Floats:
    """Each feature's share in the steered distance. What they leave of 1 stays with the learned.

    The weights are non-negative and put the farther case 1 beyond the closer, with squared slack.
    They are drawn towards the learned distance as it is, so a few comparisons change little.
    """
    terms = np.column_stack([comparisons.learned, comparisons.features])
    # Clinicians mark close cases, whose differences are small. Each comparison gets an equal say.
    terms /= np.maximum(np.linalg.norm(terms, axis=1, keepdims=True), _SHORTEST)
    start = np.r_[_TRUST, np.zeros(terms.shape[1] - 1)]

    def loss(weights: Floats) -> tuple[float, Floats]:
        slack = np.maximum(1 - terms @ weights, 0)
        pull, moved = _FIT * comparisons.weights * slack, weights - start
        return float(pull @ slack + moved @ moved / 2), moved - 2 * pull @ terms

    bounds = scipy.optimize.Bounds(0, np.inf)
    weights = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    # Among thousands of features some always fit a few comparisons, so their share is capped.
    most = comparisons.weights.sum() / (comparisons.weights.sum() + _DOUBT)
    return weights[1:] / (max(weights.sum(), weights[1:].sum() / most) or 1.0)


def emphasised(shares: Floats, relevance: Floats, factors: Floats) -> Floats:
    """``shares`` after each feature's part in the whole distance is multiplied by its factor.

    ``relevance`` is that of the learned distance, of which as much is kept as the factors allow.
    """
    present = (1 - shares.sum()) * relevance + shares
    wanted = np.where(factors > 1, np.maximum(present, _LEAST_RAISED), present) * factors
    wanted /= wanted.sum() or 1.0
    used = present > 0
    kept = (wanted[used] / present[used]).min(initial=1.0)
    return np.maximum(kept * shares + wanted - kept * present, 0)
