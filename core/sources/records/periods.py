"""The periods in which a patient's events would have been recorded."""

import numpy as np
import pandas as pd

from casekin.arrays import Floats
from casekin.sources.records.clock import DAY, date_seconds

_PERIOD = r"(\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)"


def period_ends(periods: pd.Series, index: Floats) -> Floats:
    """By row, the last day of the period that holds the index time; NaN if none does."""
    spans = periods.reset_index(drop=True).astype("str").str.extractall(_PERIOD)
    rows = spans.index.get_level_values(0).to_numpy(np.int64)
    first, last = (date_seconds(spans[end].to_numpy(str)) for end in (0, 1))
    holds = (first <= index[rows]) & (index[rows] < last + DAY)
    ends = np.full(len(index), np.nan)
    ends[rows[holds]] = last[holds]
    return ends
