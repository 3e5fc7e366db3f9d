"""Turns a column of terms or of vectors into a few numbers, fitted on the cases at hand.

No outcome is read. As part of the encoding, it is fitted inside the fold in validation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from casekin.arrays import Array, Codes, Floats, Ints
from casekin.scans.encoders import vector_of
from casekin.storable import storable
from casekin.threads import one_blas_thread

_MOST_AXES = 48
_MOST_TERMS = 10_000
_MOST_FITTED = 20_000
_HASHES = 2**22


@storable("embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    """Principal axes of vectors, or latent semantic analysis of terms."""

    axes: Array
    centre: Floats
    terms: Ints | None = None
    """By their hashes, so that no word of a note is kept here. None for vectors."""
    rarities: Floats | None = None
    """Each term's inverse document frequency."""

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def place(self, cells: Sequence[Any]) -> Codes:
        """A blank gives a blank row, and so does a note with no term that is known."""
        rows = np.array([row for row, cell in enumerate(cells) if isinstance(cell, str)], int)
        placed = np.full((len(cells), self.width), np.nan)
        if len(rows) and self.axes.size:
            values = self._values([cells[row] for row in rows])
            along = values @ self.axes.astype(float) - self.centre
            lengths = np.linalg.norm(along, axis=1, keepdims=True)
            known = np.asarray(abs(values).sum(axis=1)).ravel() > 0
            placed[rows[known]] = (along / np.maximum(lengths, 1e-9))[known].round(9)
        return placed

    def weights(self, terms: Sequence[str]) -> Floats:
        """How much each term tells; 0 for one that is not known."""
        assert self.rarities is not None
        return _counts(terms)[:, self.terms] @ self.rarities

    def _values(self, cells: Sequence[str]) -> Any:
        if self.terms is None or self.rarities is None:
            return _vectors(cells, len(self.axes))
        return _weighted(_counts(cells)[:, self.terms], self.rarities)


def fit_embedding(cells: Sequence[Any], of_terms: bool) -> Embedding:
    """The same under any order of rows."""
    from sklearn.utils.extmath import randomized_svd

    given = sorted(cell for cell in cells if isinstance(cell, str))
    given = given[:: 1 + len(given) // _MOST_FITTED]
    terms = rarities = None
    if of_terms and given:
        counts = _counts(given)
        terms, notes = np.unique(counts.indices, return_counts=True)
        common = np.argsort(-notes, kind="stable")[:_MOST_TERMS]
        common = common[notes[common] >= min(2, notes.max(initial=1))]
        terms, rarities = terms[common], 1 + np.log((1 + len(given)) / (1 + notes[common]))
        values = _weighted(counts[:, terms], rarities)
    else:
        values = _vectors(given, len(vector_of(given[0])) if given else 0)
    if 0 in values.shape:
        return Embedding(np.zeros((0, 1)), np.zeros(1))
    mean = np.asarray(values.mean(axis=0)).ravel() * (not of_terms)
    count = min(_MOST_AXES, max(2, len(given) // 4), *values.shape)
    with one_blas_thread():
        _, strengths, axes = randomized_svd(
            values if of_terms else values - mean, count, random_state=0
        )
    axes = axes[strengths >= 1e-6 * strengths[0]].T.astype(np.float32)
    return Embedding(axes, mean @ axes, terms, rarities)


def _counts(texts: Sequence[str]) -> Any:
    from sklearn.feature_extraction import FeatureHasher

    hasher = FeatureHasher(_HASHES, input_type="string", alternate_sign=False)
    return hasher.transform(text.split() for text in texts)


def _weighted(counts: Any, rarities: Floats) -> Any:
    from sklearn.preprocessing import normalize

    counts.data = (1 + np.log(counts.data)) * rarities[counts.indices]
    return normalize(counts) if counts.shape[1] else counts


def _vectors(cells: Sequence[str], length: int) -> Floats:
    """Whatever is no vector of this length, such as text typed in its place, becomes zeros."""
    vectors = np.zeros((len(cells), length))
    for row, cell in enumerate(cells):
        if len(vector := vector_of(cell)) == length:
            vectors[row] = vector
    return np.nan_to_num(vectors, posinf=0, neginf=0)
