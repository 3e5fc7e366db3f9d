"""The periods in which a patient's events would have been recorded."""

import numpy as np
import pandas as pd

from casekin.arrays import Floats
from casekin.sources.records.clock import date_seconds

_PERIOD = r"(\d{4}-\d\d-\d\d) to (\d{4}-\d\d-\d\d)"


def period_ends(periods: pd.Series, index: Floats) -> Floats:
    """By row, the last day of the latest period that had begun by the index time, or NaN."""
    spans = periods.reset_index(drop=True).astype("str").str.extractall(_PERIOD)
    rows = spans.index.get_level_values(0).to_numpy(np.int64)
    first, last = (date_seconds(spans[end].to_numpy(str)) for end in (0, 1))
    ends, begun = np.full(len(index), np.nan), first <= index[rows]
    np.fmax.at(ends, rows[begun], last[begun])
    return ends
