"""The stored cases that plainly resemble a patient most, among those that have a feature."""

import numpy as np

from casekin.arrays import Codes, Floats, Ints
from casekin.distances.plain import gower
from casekin.retrieval.matcher import Matcher
from casekin.threads import blocks, map_threads

_BLOCK_CELLS = 200_000
_BEYOND_ALL = 2.0


def plain_distances(matcher: Matcher, patient: Codes) -> Floats:
    """Gower's, by the features' relevance. A case that shares no feature comes last."""
    graded, weights = matcher.encoding.graded, matcher.relevance + 1e-9
    parts = map_threads(
        lambda rows: gower(graded(patient), graded(matcher.codes[rows]), weights)[0],
        blocks(len(matcher.codes), _BLOCK_CELLS // len(weights)),
    )
    return np.fmin(np.concatenate(parts), _BEYOND_ALL)


def closest_having(matcher: Matcher, feature: int, distances: Floats, count: int) -> Ints:
    """The ``count`` closest rows, in order. Ties go by id."""
    reach = count
    while True:  # the closest few nearly always do, so the cohort is not sorted
        reach = min(8 * reach, len(distances))
        rows = np.flatnonzero(distances <= np.partition(distances, reach - 1)[reach - 1])
        rows = rows[~np.isnan(matcher.codes[rows, feature])]
        if len(rows) >= count or reach == len(distances):
            return rows[np.lexsort((matcher.cases.id_ranks[rows], distances[rows]))[:count]]
