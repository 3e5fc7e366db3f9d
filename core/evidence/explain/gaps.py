"""How far apart two values are, as a reader of the cohort would judge it."""

import numpy as np

from casekin.arrays import Codes, Floats, Ints
from casekin.retrieval.matcher import Matcher

_SAMPLE = 2000
_RANK_SPREAD = 12**-0.5  # the standard deviation of centiles


def gaps_from(matcher: Matcher, patient: Floats, cases: Codes, features: Ints) -> Floats:
    """Cases by ``features``, in standard deviations; infinite for another category.

    A gap is measured in the values and in their centiles, and the larger counts. A skewed lab's
    standard deviation would hide a normal value against a very high one, and its centiles a high
    value against an extreme one.
    """
    ranks = matcher.cases.id_ranks
    sample = matcher.codes[np.ix_(ranks % (1 + len(ranks) // _SAMPLE) == 0, features)]
    values = np.vstack([patient[features], cases[:, features]])
    nominal = (matcher.encoding.categorical & ~matcher.encoding.ordered)[features]
    gaps = np.abs(values[1:] - values[0])
    for place, column in enumerate(np.sort(sample.T, axis=1)):
        column = column[~np.isnan(column)]
        if nominal[place] or len(column) == 0 or column[0] == column[-1]:
            gaps[gaps[:, place] > 0, place] = np.inf
            continue
        ends = [np.searchsorted(column, values[:, place], side) for side in ("left", "right")]
        centiles = np.mean(ends, axis=0) / len(column)
        by_rank = np.abs(centiles[1:] - centiles[0]) / _RANK_SPREAD
        gaps[:, place] = np.maximum(gaps[:, place] / column.std(), by_rank)
    return gaps
