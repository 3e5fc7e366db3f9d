"""The hierarchy above and within the groups, whichever method made them."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from casekin.arrays import Floats, Ints
from casekin.cohort.grouping import Grouping
from casekin.cohort.partitions import centres

_SUBGROUPS = 4
_LEAST_TO_DIVIDE = 20


def group_tree(grouping: Grouping) -> Floats:
    """SciPy's linkage over the groups, of which there are at least two."""
    space = grouping.space
    return hierarchy.linkage(
        pdist(centres(space.coordinates[space.rows], grouping.labels[space.rows])), method="average"
    )


def case_tree(grouping: Grouping, rows: Ints) -> Floats:
    """SciPy's linkage over at least two cases: Ward's within a group, ``group_tree`` above it."""
    within = hierarchy.cophenet(
        hierarchy.linkage(pdist(grouping.space.coordinates[rows]), method="ward")
    )
    if len(grouping.numbers) > 1:
        labels = grouping.labels[rows] - 1
        apart = squareform(hierarchy.cophenet(group_tree(grouping)))[np.ix_(labels, labels)]
        apart = squareform(apart, checks=False)
        same = pdist(labels[:, None]) == 0
        tallest = within[same].max(initial=0) or 1.0
        within = np.where(same, within / tallest, 1.1 + apart / (apart.max() or 1.0))
    return hierarchy.linkage(within, method="average")


def branches(grouping: Grouping, numbers: list[int]) -> list[list[int]]:
    """The groups in ``numbers`` on either side of the first split, in the dendrogram's order."""
    if len(numbers) < 2:
        return [numbers]
    root = hierarchy.to_tree(group_tree(grouping))
    sides = (side.pre_order() for side in (root.left, root.right))
    return [[leaf + 1 for leaf in side if leaf + 1 in numbers] for side in sides]


def subgroups(grouping: Grouping, rows: Ints) -> dict[str, Ints]:
    """The main branches, such as "2a", if ``rows`` are enough cases of a single group."""
    if len(rows) < _LEAST_TO_DIVIDE or np.ptp(grouping.labels[rows]):
        return {}
    labels = hierarchy.fcluster(case_tree(grouping, rows), _SUBGROUPS, "maxclust")
    number = grouping.labels[rows[0]]
    return {f"{number}{'abcd'[label - 1]}": rows[labels == label] for label in np.unique(labels)}
