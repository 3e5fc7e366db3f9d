"""A forest distance that also credits nearby leaves (Englund and Verikas 2012)."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from casekin.arrays import Array, Floats, Ints
from casekin.distances.base import Model, Points, Searcher
from casekin.distances.forests import FOREST, PlainLeaves, apart, forest_for
from casekin.distances.plain import GRID
from casekin.distances.recipe import Recipe
from casekin.preparation.training import Training
from casekin.progress import Progress
from casekin.storable import storable


@storable("nearby-leaves")
@dataclass(frozen=True, eq=False)
class NearbyLeaves(PlainLeaves):
    """Two leaves ``g`` edges apart count exp(-decay * g)."""

    decay: float = 0.5

    def distances(self, queries: Points, cases: Points) -> Floats:
        weights, totals = self.tree_weights(queries)
        trees = self.forest.trees
        closeness = _closeness(
            trees.parents,
            np.append(trees.roots, len(trees.nodes)),
            trees.leaf_nodes,
            np.exp(-self.decay),
            queries["leaves"],
            weights,
            cases["leaves"],
        )
        return np.rint(apart(closeness, totals[:, None]) * GRID) / GRID

    def searcher(self, cases: Points) -> Searcher:
        return Searcher(self, cases)


@njit(nogil=True, cache=True)
def _closeness(
    parents: Ints,
    bounds: Ints,
    leaf_nodes: Ints,
    step: float,
    queries: Array,
    weights: Floats,
    cases: Array,
) -> Floats:
    sums = np.empty((len(queries), len(cases)))
    credit = np.empty(len(parents))
    for query in range(len(queries)):
        credit[:] = 0.0
        for tree in np.flatnonzero(weights[query]):
            # Up from the query's leaf to the root, then down into every other branch.
            node, value = leaf_nodes[queries[query, tree]], float(weights[query, tree])
            while node >= 0:
                credit[node] = value
                node, value = parents[node], value * step
            for child in range(bounds[tree] + 1, bounds[tree + 1]):
                credit[child] = max(credit[child], credit[parents[child]] * step)
        by_leaf = credit[leaf_nodes]
        for case in range(len(cases)):
            total = 0.0
            for column in range(cases.shape[1]):
                total += by_leaf[np.uint32(cases[case, column])]
            sums[query, case] = total
    return sums


def _fit(training: Training, recipe: Recipe, progress: Progress) -> Model:
    return NearbyLeaves(forest_for(training, recipe, progress))


PATH = replace(
    FOREST,
    name="forest-path",
    title="Random forest, with near misses",
    summary="Like the random forest, but cases that a tree parts only at its last steps "
    "still count as somewhat alike.",
    fit=_fit,
    research=True,
)
