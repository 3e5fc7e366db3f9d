"""Puts equally distant cases in an order that neither the file nor the ids' order decides."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.distances.nearest import Candidates, Wanted
from casekin.distances.plain import gower
from casekin.preparation.encoding import Encoding


class NearestRows(NamedTuple):
    rows: Ints
    distances: Floats
    tied: int
    """How many cases tie with the last one or have its values, if some are left out; else 0."""


class Ties:
    """Ties go to plain resemblance, and then to a lot: a seeded hash of the id."""

    def __init__(self, ids: Array, codes: Codes, encoding: Encoding, seed: int) -> None:
        self._ids, self._codes, self._encoding, self._seed = ids, codes, encoding, seed
        self._equal_weights = np.ones(codes.shape[1])

    @cached_property
    def lots(self) -> Array:
        """A number for each stored case. It stays the same when cases are added or erased."""
        ids = np.asarray(self._ids, dtype=object)
        return pd.util.hash_array(ids, hash_key=f"{self._seed:016}", categorize=False)

    @cached_property
    def _copies(self) -> tuple[Ints, Ints]:
        """A number that cases with the very same values share, and how many have each number."""
        numbers, _ = pd.factorize(_row_hashes(np.ascontiguousarray(self._codes).view(np.uint64)))
        return numbers, np.bincount(numbers)

    def first(
        self, query: Codes, candidates: Candidates, wanted: Wanted, barred: int
    ) -> NearestRows:
        """The first of ``candidates``, which hold every case that ties with the last wanted."""
        rows, distances = candidates
        if len(rows) == 0:
            return NearestRows(rows.astype(np.int64), distances, 0)
        numbers, counts = self._copies
        if len(rows) <= wanted.k:
            order = distances.argsort()
            ranked = distances[order]
            if counts[numbers[rows[order[-1]]]] == 1 and len(set(ranked.tolist())) == len(rows):
                return NearestRows(rows[order].astype(np.int64, copy=False), ranked, 0)
        graded = self._encoding.graded
        plain = gower(graded(query), graded(self._codes[rows]), self._equal_weights)[0]
        plain[np.isnan(plain)] = np.inf
        order = np.lexsort((self.lots[rows], plain, distances))[: wanted.k]
        last, listed = order[-1], rows[order].astype(np.int64)
        tied = rows[(distances == distances[last]) & (plain == plain[last])]
        # Copies of a case can differ a little in distance, by the fold that they were drawn into.
        if counts[numbers[rows[last]]] > 1:
            copies = np.flatnonzero(numbers == numbers[rows[last]])
            copies = copies[wanted.allowed[copies] & (wanted.patients[copies] != barred)]
            tied = np.union1d(tied, copies)
        left_out = len(tied) > 1 and not np.isin(tied, listed).all()
        return NearestRows(listed, distances[order], len(tied) if left_out else 0)


@njit(nogil=True, cache=True)
def _row_hashes(bits: Array) -> Array:
    hashes = np.zeros(len(bits), np.uint64)
    for row in range(len(bits)):
        for value in bits[row]:
            mixed = (hashes[row] ^ value) * np.uint64(0x9E3779B97F4A7C15)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    return hashes
