"""Names for the array types that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Codes = NDArray[np.float64]
"""Cases by features: numbers scaled to the cohort's range, category numbers, NaN for blanks."""
Sets = dict[str, Array]
"""By column of codes, each case's set as text. It goes wherever the cases' ``Codes`` go."""


def sets_at(sets: Sets, rows: Ints | Bools) -> Sets:
    return {name: texts[rows] for name, texts in sets.items()}


def wholly_blank(codes: Codes) -> Bools:
    """The rows that have no value at all."""
    return np.asarray(np.isnan(codes).all(axis=1))
