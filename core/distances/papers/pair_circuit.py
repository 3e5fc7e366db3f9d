"""Scores trees of differences for thousands of pairs at once, with one bit a pair.

A tree votes yes or no, so it is a circuit: each node passes on its right child's answer where its
test holds, and its left child's elsewhere. That takes three operations for a whole register of
pairs, has no branch to mispredict, and needs no table of pairs.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from casekin.arrays import Array, Floats, Ints

_BITS = 32
_WORDS = 64  # at most, so that the answers on the way down a tree stay in the fastest cache
_NO, _YES, _ROOT = range(3)


class Circuit(NamedTuple):
    starts: Ints
    """Each column's first test, and then the number of tests."""
    cuts: Floats
    """Of each distinct test."""
    gates: Array
    """Children before parents: the test, the slots of both children's answers, and its own."""
    ends: Ints
    """Where each tree's gates end."""
    answers: Ints
    """The slot of each tree's answer."""
    slots: int


def circuit_of(column: Ints, left: Ints, value: Floats, sizes: Ints) -> Circuit:
    """From the fields of ``PairTrees``."""
    inner = column >= 0
    keys = column[inner].astype(np.int64) << 32 | value[inner].view(np.uint32)
    test = np.zeros(len(inner), np.int64)
    test[inner], distinct = pd.factorize(keys, sort=True)
    starts = np.searchsorted(distinct >> 32, np.arange(column.max() + 2))
    cuts = distinct.astype(np.uint32).view(np.float32)
    gates, answers = _gates(column, left, value, test, sizes)
    slots = int(gates[:, 3].max(initial=_ROOT)) + 1
    return Circuit(starts, cuts, gates, np.cumsum(sizes // 2), answers, slots)


@njit(nogil=True, cache=True)
def _gates(column: Ints, left: Ints, value: Floats, test: Ints, sizes: Ints) -> tuple[Array, Ints]:
    """Each tree depth first, written backwards. Two slots a level hold the answers in waiting."""
    gates = np.empty(((sizes // 2).sum(), 4), np.uint32)
    answers = np.empty(len(sizes), np.int64)
    root = end = 0
    for tree, size in enumerate(sizes):
        end += size // 2
        gate = end
        answers[tree] = _ROOT if size > 1 else int(value[root])
        waiting = [(root, _ROOT)]
        while size > 1 and len(waiting):
            node, slot = waiting.pop()
            gate -= 1
            gates[gate, 0], gates[gate, 3] = test[node], slot
            for side in range(2):
                child = root + left[node] + side
                if column[child] < 0:
                    gates[gate, 1 + side] = int(value[child])
                else:
                    gates[gate, 1 + side] = slot // 2 * 2 + 2 + side
                    waiting.append((child, slot // 2 * 2 + 2 + side))
        root += size
    return gates, answers


@njit(nogil=True, cache=True)
def difference_scores(circuit: Circuit, worth: Floats, queries: Floats, columns: Floats) -> Floats:
    """``columns`` is features by cases."""
    count = columns.shape[1]
    scores = np.empty(len(queries) * count)
    words = min(_WORDS, -(-len(scores) // (8 * _BITS)) * 8)
    holds = np.empty((len(circuit.cuts), words), np.uint32)
    slots = np.zeros((circuit.slots, words), np.uint32)
    slots[_YES] = 0xFFFFFFFF
    gates = circuit.gates
    for first in range(0, len(scores), max(1, words * _BITS)):
        pairs = min(words * _BITS, len(scores) - first)
        _test(circuit, queries, columns, first, pairs, holds)
        sums = np.zeros((_BITS, words))
        start = 0
        for tree, end in enumerate(circuit.ends):
            for gate in range(start, end):
                test, low, high, own = (
                    gates[gate, 0],
                    gates[gate, 1],
                    gates[gate, 2],
                    gates[gate, 3],
                )
                for word in range(words):
                    below = slots[low, word]
                    slots[own, word] = below ^ ((below ^ slots[high, word]) & holds[test, word])
            start = end
            votes, no, yes = slots[circuit.answers[tree]], worth[tree, 0], worth[tree, 1]
            for bit in range(_BITS):
                for word in range(words):
                    sums[bit, word] += yes if votes[word] & np.uint32(1 << bit) else no
        scores[first : first + pairs] = sums.ravel()[:pairs]
    return scores.reshape(len(queries), count)


@njit(nogil=True, cache=True)
def _test(
    circuit: Circuit, queries: Floats, columns: Floats, first: int, pairs: int, holds: Array
) -> None:
    """Set a bit in ``holds`` for each test and each pair whose difference is above the cut."""
    count = columns.shape[1]
    words = holds.shape[1]
    flat = np.zeros(_BITS * words, np.float32)
    values = flat.reshape(_BITS, words)
    for column in range(len(circuit.starts) - 1):
        done = 0
        while done < pairs:
            query, case = divmod(first + done, count)
            run = min(count - case, pairs - done)
            own, theirs = queries[query, column], columns[column, case:]
            into = flat[done : done + run]
            for place in range(run):
                into[place] = abs(theirs[place] - own)
            done += run
        for test in range(circuit.starts[column], circuit.starts[column + 1]):
            cut = circuit.cuts[test]
            for word in range(words):
                bits = np.uint32(0)
                for bit in range(_BITS):
                    bits |= np.uint32(1 << bit) if values[bit, word] > cut else np.uint32(0)
                holds[test, word] = bits
