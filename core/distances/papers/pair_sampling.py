"""Equivalence constraints: pairs of training cases, alike when their classes are the same."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.distances.papers.pair_growing import Binned, bin_column
from casekin.distances.recipe import Recipe
from casekin.errors import CasekinError
from casekin.preparation.training import Training

DEFAULT_PAIRS = 20_000
_MOST_CELLS = 500_000_000


def sample_pairs(patients: Ints, recipe: Recipe, rng: np.random.Generator) -> Ints:
    """Two rows of row numbers: distinct pairs, drawn evenly from those of two patients."""
    order = np.argsort(patients, kind="stable")
    grouped = patients[order]
    # In this order, a case's partners are all the cases after its own patient's.
    first_partner = np.searchsorted(grouped, grouped, side="right")
    partners = len(patients) - first_partner
    ends = np.cumsum(partners)
    total = int(partners.sum())
    count = np.ceil(recipe.pair_share * min(total, recipe.pairs or DEFAULT_PAIRS))
    numbers = np.sort(rng.choice(total, int(count), replace=False, shuffle=False))
    first = np.searchsorted(ends, numbers, side="right")
    return order[np.stack([first, len(patients) - (ends[first] - numbers)])]


@dataclass(frozen=True, eq=False)
class Constraints:
    binned: Binned
    differ: Floats
    """1 where a pair's classes differ, else 0."""

    def __len__(self) -> int:
        return len(self.differ)

    @property
    def columns(self) -> int:
        return len(self.binned.items) * len(self.binned.bins)


def constraints_of(training: Training, pairs: Ints, product: bool) -> Constraints:
    """In the product space each pair counts both ways round. Two categories differ by 0 or 1."""
    features = len(training.categorical)
    if not product and pairs.shape[1] * features > _MOST_CELLS:
        raise CasekinError(
            f"{pairs.shape[1]:,} pairs of {features:,} features are too many to learn from. "
            f"Use at most {_MOST_CELLS // features:,} pairs, or select fewer features."
        )
    classes = training.target.values[pairs]
    differ = (classes[0] != classes[1]).astype(float)
    rows, members = np.unique(pairs, return_inverse=True)
    columns = np.ascontiguousarray(training.codes[rows].T, dtype=np.float32)
    if product:
        items, differ = np.hstack([members, members[::-1]]), np.tile(differ, 2)
        binned = [bin_column(values) for values in columns]
    else:
        items = np.arange(len(differ))[None]
        caps = np.where(training.categorical, 1, np.inf).astype(np.float32)
        binned = [
            bin_column(np.minimum(abs(values[members[0]] - values[members[1]]), cap))
            for values, cap in zip(columns, caps, strict=True)
        ]
    bins, cuts = map(np.array, zip(*binned, strict=True))
    return Constraints(Binned(bins, cuts, np.ascontiguousarray(items, dtype=np.uint32)), differ)
