"""Puts equally distant cases in an order that neither the file nor the ids' order decides."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.distances.nearest import Candidates
from casekin.distances.plain import gower
from casekin.preparation.encoding import Encoding


class Nearest(NamedTuple):
    rows: Ints
    distances: Floats
    tied: int
    """How many cases are exactly as near as the last one, if lots left some of them out; else 0."""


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

    def first(self, query: Codes, candidates: Candidates, k: int) -> Nearest:
        """The ``k`` first of ``candidates``, which hold every case that ties with the last."""
        rows, distances = candidates
        graded = self._encoding.graded
        plain = gower(graded(query), graded(self._codes[rows]), self._equal_weights)[0]
        plain[np.isnan(plain)] = np.inf
        order = np.lexsort((self.lots[rows], plain, distances))
        tied = 0
        if 0 < k < len(order):
            like_last = (distances == distances[order[k - 1]]) & (plain == plain[order[k - 1]])
            tied = int(like_last.sum()) if like_last[order[k]] else 0
        return Nearest(rows[order[:k]].astype(np.int64), distances[order[:k]], tied)
