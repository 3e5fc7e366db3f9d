"""Decision trees as flat arrays: storable as data, and routed without scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.storable import storable
from casekin.threads import blocks, map_threads

# The columns of ``Trees.nodes``. One node fills 16 bytes, so a step down a tree is one cache line.
TEST, THRESHOLD, LEFT, RIGHT = range(4)
_ROUTE_BLOCK = 4096


@storable("trees")
@dataclass(frozen=True, eq=False)
class Trees:
    """Nodes and leaves are numbered across all trees, and a parent comes before its children."""

    nodes: Array
    """int32. TEST is twice the feature, plus 1 if blanks go left; at a leaf it is -1 and LEFT is
    the leaf's number. THRESHOLD holds the bits of a float32; values up to it go left."""
    roots: Ints

    def __len__(self) -> int:
        return len(self.roots)

    @cached_property
    def leaf_nodes(self) -> Ints:
        """The node of each leaf."""
        return np.flatnonzero(self.nodes[:, TEST] < 0)

    @cached_property
    def parents(self) -> Ints:
        """The parent of each node; -1 for a root."""
        parents = np.full(len(self.nodes), -1, dtype=np.int32)
        inner = np.flatnonzero(self.nodes[:, TEST] >= 0)
        parents[self.nodes[inner, LEFT]] = parents[self.nodes[inner, RIGHT]] = inner
        return parents

    def leaves(self, codes: Codes | Floats) -> Array:
        """Cases by trees: the leaf that each case falls in."""
        leaves = np.empty((len(codes), len(self)), dtype=np.int32)
        codes = np.ascontiguousarray(codes, dtype=np.float32)  # as scikit-learn grew them
        thresholds = self.nodes.view(np.float32)
        map_threads(
            lambda rows: _route(self.nodes, thresholds, self.roots, codes[rows], leaves[rows]),
            blocks(len(codes), _ROUTE_BLOCK),
        )
        return leaves

    def split(self) -> list["Trees"]:
        """Each tree alone."""
        single = []
        for start, stop in zip(self.roots, [*self.roots[1:], len(self.nodes)], strict=True):
            first_leaf = np.searchsorted(self.leaf_nodes, start)
            nodes = _renumbered(self.nodes[start:stop], -start, -first_leaf)
            single.append(Trees(nodes, np.zeros(1, dtype=np.int64)))
        return single


def flatten(tree: Any) -> Trees:
    """The ``tree_`` of a fitted scikit-learn tree. Its leaves keep their order."""
    is_leaf = tree.children_left < 0
    threshold = tree.threshold.astype(np.float32)
    # Rounded down, a float32 threshold sends every float32 value the way the exact one does.
    threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, -np.inf), threshold)
    nodes = np.empty((tree.node_count, 4), dtype=np.int32)
    nodes[:, TEST] = np.where(is_leaf, -1, 2 * tree.feature + tree.missing_go_to_left)
    nodes[:, THRESHOLD] = threshold.view(np.int32)
    nodes[:, LEFT] = np.where(is_leaf, np.cumsum(is_leaf) - 1, tree.children_left)
    nodes[:, RIGHT] = tree.children_right
    return Trees(nodes, np.zeros(1, dtype=np.int64))


def join_trees(parts: Sequence[Trees]) -> Trees:
    nodes, roots = [], []
    node_count = leaf_count = 0
    for trees in parts:
        nodes.append(_renumbered(trees.nodes, node_count, leaf_count))
        roots.append(trees.roots + node_count)
        node_count += len(trees.nodes)
        leaf_count += (len(trees.nodes) + len(trees)) // 2
    return Trees(np.concatenate(nodes), np.concatenate(roots))


@njit(nogil=True, cache=True)
def _renumbered(nodes: Array, node_shift: int, leaf_shift: int) -> Array:
    nodes = nodes.copy()
    for node in range(len(nodes)):
        if nodes[node, TEST] < 0:
            nodes[node, LEFT] += leaf_shift
        else:
            nodes[node, LEFT] += node_shift
            nodes[node, RIGHT] += node_shift
    return nodes


@njit(nogil=True, cache=True)
def _route(nodes: Array, thresholds: Array, roots: Ints, codes: Array, leaves: Array) -> None:
    # Several walks advance in turn, so that one's wait for memory overlaps the others' work.
    lanes = 16
    at = np.empty(lanes, dtype=np.int64)
    across_trees = len(codes) < lanes
    outer, inner = (len(codes), len(roots)) if across_trees else (len(roots), len(codes))
    for fixed in range(outer):
        for first in range(0, inner, lanes):
            width = min(lanes, inner - first)
            for lane in range(width):
                at[lane] = roots[first + lane if across_trees else fixed]
            moving = True
            while moving:
                moving = False
                for lane in range(width):
                    node = at[lane]
                    test = nodes[node, TEST]
                    if test >= 0:
                        value = codes[fixed if across_trees else first + lane, test >> 1]
                        left = (value <= thresholds[node, THRESHOLD]) | ((value != value) & test)
                        at[lane] = nodes[node, RIGHT - (left & 1)]
                        moving = True
            for lane in range(width):
                if across_trees:
                    leaves[fixed, first + lane] = nodes[at[lane], LEFT]
                else:
                    leaves[first + lane, fixed] = nodes[at[lane], LEFT]
