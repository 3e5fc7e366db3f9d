"""Cao et al.'s forest distances, which trust some leaves and some stored cases less than others.

Both read the outcomes of out-of-bag cases too, so stored cases get their rows by cross-fitting.
"""

from dataclasses import replace

import numpy as np
from numba import njit

from casekin.arrays import Array, Floats, Ints
from casekin.distances.base import Model
from casekin.distances.forests import FOREST, SharedLeaves, forest_for
from casekin.distances.nearest import admit
from casekin.distances.postings import Postings
from casekin.distances.recipe import Recipe
from casekin.preparation.filling import fit_typical_values
from casekin.preparation.growing import Forest
from casekin.preparation.training import Training
from casekin.preparation.trees import TEST, Trees
from casekin.progress import Progress, part, silent
from casekin.threads import blocks, map_threads

HARDNESS_NEIGHBOURS = 7
_MOST_REFERENCES = 1000
_LEAVES_PER_TASK = 2000


def leaf_confidence(forest: Forest, training: Training) -> Floats:
    """For each leaf, the share of all training cases in it whose class the tree gets right."""
    classes = len(training.target.classes)
    leaf_count = len(forest.trees.leaf_nodes)
    labels = training.target.values.astype(np.int64)[:, None]
    cells = (forest.trees.leaves(training.codes) * np.int64(classes) + labels).ravel()
    drawn = forest.drawn(training.patients).ravel()
    votes = np.bincount(cells, drawn, leaf_count * classes).reshape(-1, classes)
    present = np.bincount(cells, minlength=leaf_count * classes).reshape(-1, classes)
    return present[np.arange(leaf_count), votes.argmax(axis=1)] / present.sum(axis=1)


def hardness(
    trees: Trees, training: Training, k: int, seed: int, progress: Progress = silent
) -> Array:
    """Cases by trees: kDN, the share of a case's ``k`` nearest that have another class.

    Nearness is Euclidean over the features on the path to the case's leaf. Where cases tie for
    the last places, those of another class take them, so the order of rows plays no part.
    """
    codes = fit_typical_values(training, seed).fill(training.codes).astype(np.float32)
    references = np.random.default_rng(seed).permutation(len(training))[:_MOST_REFERENCES]
    by_feature = np.ascontiguousarray(codes[references].T)
    members = Postings.of(trees.leaves(training.codes), len(trees.leaf_nodes))
    tree_of = np.searchsorted(trees.roots, trees.leaf_nodes, side="right") - 1
    shares = np.zeros((len(training), len(trees)), dtype=np.float32)

    def measure(leaves: slice) -> None:
        _disagreement(
            (trees.nodes, trees.parents, trees.leaf_nodes, tree_of),
            (members.starts, members.rows),
            np.arange(leaves.start, leaves.stop),
            (codes, training.target.values, training.patients),
            (by_feature, training.target.values[references], training.patients[references]),
            k,
            shares,
        )

    map_threads(measure, blocks(len(tree_of), _LEAVES_PER_TASK), progress)
    return shares


@njit(nogil=True, cache=True)
def _disagreement(
    trees: tuple[Array, Ints, Ints, Ints],
    members: tuple[Ints, Array],
    leaves: Ints,
    cases: tuple[Array, Floats, Ints],
    references: tuple[Array, Floats, Ints],
    k: int,
    shares: Array,
) -> None:
    nodes, parents, leaf_nodes, tree_of = trees
    starts, rows = members
    codes, labels, patients = cases
    by_feature, reference_labels, reference_patients = references
    nearness = np.empty(len(reference_labels), dtype=np.float32)  # minus the squared distance
    best = np.empty(k)
    for leaf in leaves:
        tested = []
        node = parents[leaf_nodes[leaf]]
        while node >= 0:
            if nodes[node, TEST] >> 1 not in tested:
                tested.append(nodes[node, TEST] >> 1)
            node = parents[node]
        for row in rows[starts[leaf] : starts[leaf + 1]]:
            patient, label = patients[row], labels[row]
            for other in range(len(nearness)):
                nearness[other] = -np.inf if reference_patients[other] == patient else 0.0
            for feature in tested:
                value, others = codes[row, feature], by_feature[feature]
                for other in range(len(nearness)):
                    gap = value - others[other]
                    nearness[other] -= min(gap * gap, np.float32(1))
            best[:] = last = -np.inf
            for value in nearness:
                if value > last:
                    admit(best, float(value))
                    last = best[0]
            shares[row, tree_of[leaf]] = _share_unlike(nearness, last, reference_labels, label, k)


@njit(nogil=True, cache=True)
def _share_unlike(nearness: Array, last: float, labels: Floats, label: float, k: int) -> float:
    nearer = nearer_unlike = tied_unlike = 0
    for other in range(len(nearness)):
        unlike = labels[other] != label
        nearer += nearness[other] > last
        nearer_unlike += (nearness[other] > last) & unlike
        tied_unlike += (nearness[other] == last) & unlike
    if last == -np.inf:  # fewer than k other patients
        return nearer_unlike / max(nearer, 1)
    return (nearer_unlike + min(k - nearer, tied_unlike)) / k


def weigh_by_confidence(forest: Forest, training: Training) -> SharedLeaves:
    return SharedLeaves(forest, leaf_confidence(forest, training))


def weigh_by_hardness(
    forest: Forest, training: Training, k: int, seed: int, progress: Progress = silent
) -> SharedLeaves:
    """A stored case that the forest did not learn from weighs the mean of its leaf."""
    weights = 1 - hardness(forest.trees, training, k, seed, progress)
    leaves = forest.trees.leaves(training.codes).ravel()
    typical = np.bincount(leaves, weights.ravel()) / np.bincount(leaves)
    return SharedLeaves(forest, None, weights, typical.astype(np.float32))


def _fit_confidence(training: Training, recipe: Recipe, progress: Progress) -> Model:
    return weigh_by_confidence(forest_for(training, recipe, progress), training)


def _fit_hardness(training: Training, recipe: Recipe, progress: Progress) -> Model:
    forest = forest_for(training, recipe, part(progress, 0, 0.5))
    return weigh_by_hardness(
        forest, training, HARDNESS_NEIGHBOURS, recipe.seed, part(progress, 0.5, 1)
    )


CONFIDENCE = replace(
    FOREST,
    name="forest-confidence",
    title="Random forest, trusting reliable groups",
    summary="Like the random forest, but a group counts less when its tree is often wrong there.",
    fit=_fit_confidence,
    held_out="cross-fit",
    outcomes=("class",),
    research=True,
)

HARDNESS = replace(
    CONFIDENCE,
    name="forest-hardness",
    title="Random forest, preferring typical cases",
    summary="Like the random forest, but a stored case counts less when its own outcome differs "
    "from that of the cases around it.",
    fit=_fit_hardness,
    symmetric=False,
    caution="This distance uses each stored case's own outcome and hides atypical cases, so the "
    "neighbours agree with each other more than similar patients really do.",
)
