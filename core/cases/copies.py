"""Rows that are copies of one another, as a faulty join or oversampling leaves them."""

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.cases.schema import Schema

_FIRST_LOOK = 30  # columns. Rows that differ in these need no further look
_LEAST_SHARE = 0.02  # of the rows. Fewer copies move no score
_BEYOND_CHANCE = 10
_LEAST_AGREEMENT = 0.9


def same_rows(frame: pd.DataFrame, schema: Schema) -> Ints:
    """A number for each row, shared by rows with the same features and outcomes."""
    return _numbered(frame, [c.name for c in schema.columns if c.role in ("feature", "outcome")])


def copied_rows(frame: pd.DataFrame, schema: Schema) -> int:
    """How many rows repeat an earlier one; 0 if they may be different patients who look alike.

    Patients who look alike, as on a few categories, are about as common as the columns' own
    frequencies predict, and they differ in their outcomes. Copies never do. With no outcome, the
    two can't be told apart, and there is no score for copies to flatter.
    """
    features = [column.name for column in schema.features]
    least = max(3, _LEAST_SHARE * len(frame))
    if (
        not (features and schema.outcome)
        or len(frame) - 1 - _numbered(frame, features[:_FIRST_LOOK]).max() < least
    ):
        return 0
    # Rows that are mostly blank look alike for want of values.
    told = (frame[features].notna().mean(axis=1) > 0.5).to_numpy()
    alike, same = _numbered(frame, features)[told], same_rows(frame, schema)[told]
    copies = len(same) - len(np.unique(same))
    if copies < least or _pairs(same) < _LEAST_AGREEMENT * _pairs(alike):
        return 0
    every = len(same) * (len(same) - 1) / 2
    shares = [_pairs(pd.factorize(frame[name][told])[0] + 1) / every for name in features[:2000]]
    return copies if _pairs(same) > _BEYOND_CHANCE * every * np.prod(shares) else 0


def _numbered(frame: pd.DataFrame, names: list[str]) -> Ints:
    digests = pd.util.hash_pandas_object(frame[sorted(names)], index=False).to_numpy()
    return np.unique(digests, return_inverse=True)[1]


def _pairs(groups: Ints) -> float:
    sizes = np.bincount(groups).astype(float)
    return float(np.sum(sizes * (sizes - 1) / 2))
