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


def wholly_blank(codes: Codes) -> Bools:
    """The rows that have no value at all."""
    return np.asarray(np.isnan(codes).all(axis=1))
