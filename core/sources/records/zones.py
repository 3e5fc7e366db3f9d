"""Time zones. Two times that both have one are compared as instants, and others as written."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from casekin.arrays import Bools, Floats
from casekin.sources.records.store import UNDATED, Records
from casekin.tables.frames import is_text

HOUR = 3600.0
WIDEST = 14 * HOUR
"""No clock is further from UTC."""
_ZONE = r"(?i)\d:\d\d(?:\.\d+)? ?(?:[ap]m ?)?(?:z|utc|(?P<sign>[-+])(?P<h>\d\d):?(?P<m>\d\d)?)\s*$"


def zones_in(cells: pa.Array) -> Floats:
    """By how many seconds each cell's clock is ahead of UTC; NaN where it does not say."""
    zones = np.full(len(cells), np.nan)
    if is_text(cells):
        parts = pc.extract_regex(cells, _ZONE)
        sign, *amounts = parts.drop_null().flatten()
        hours, minutes = (pc.utf8_lpad(n, 1, "0").cast(pa.float64()).to_numpy() for n in amounts)
        signs = np.where(sign.to_numpy(zero_copy_only=False) == "-", -1, 1)
        zones[parts.is_valid().to_numpy(zero_copy_only=False)] = signs * (hours * 60 + minutes) * 60
    return zones + 0.0


def patient_clocks(records: Records, zones: Floats, unplaced: Bools) -> Floats:
    """One zone for each patient, from the ``zones`` of their rows' index times, or else NaN.

    The least is taken, so that a record with no zone never moves before the index. A row that is
    ``unplaced``, as it has no index time but what its records give, takes its first record's.
    """
    clocks, own = np.full(len(records.keys) + 1, np.nan), records.zones[records.term]
    zoned = np.flatnonzero(~np.isnan(own) & (records.time > UNDATED))
    order = zoned[np.lexsort((own[zoned], records.time[zoned] - own[zoned]))]
    first = pd.Series(own[order]).groupby(records.owner[order]).first()
    firsts = records.by_row(first.reindex(range(len(records.keys))).to_numpy())
    np.fmin.at(clocks, records.owners, np.where(unplaced, firsts, zones))
    return clocks[:-1]


def on_clocks(records: Records, clocks: Floats) -> Records:
    """With each time that has a zone on its patient's clock, where that is not NaN."""
    own, wanted = records.zones[records.term], clocks[records.owner]
    shifts = np.nan_to_num(wanted - own)
    if not shifts.any():
        return records
    places, zones = pd.factorize(own + shifts, use_na_sentinel=False)
    pairs, term = np.unique(records.term * np.int64(len(zones)) + places, return_inverse=True)
    moved = [
        replace(records.terms[number], zone=None if np.isnan(zones[z]) else float(zones[z]))
        for number, z in zip(*np.divmod(pairs, len(zones)), strict=True)
    ]
    numbers = {one: number for number, one in enumerate(dict.fromkeys(moved))}
    return replace(
        records,
        terms=tuple(numbers),
        term=np.array([numbers[one] for one in moved], np.int32)[term],
        time=records.time + shifts,
        filed=records.filed + shifts if len(records.filed) else records.filed,
    )


def doubtful_rows(records: Records, zones: Floats) -> Bools:
    """The rows with a record near the index time, where one is in UTC and one has no zone.

    Systems write UTC wherever they stand, so it does not show the clinic's own clock.
    """
    found, own = np.zeros(len(zones), bool), records.zones
    timed = np.array([not term.slack and not term.is_column for term in records.terms], bool)
    for rows, terms in ((np.isnan(zones), own == 0), (zones == 0, np.isnan(own) & timed)):
        for row in np.flatnonzero(rows & records.stated & terms.any()).tolist():
            span = records.span(row)
            near = np.abs(records.known_from[span] - records.index[row]) < WIDEST
            found[row] = np.any(near & terms[records.term[span]])
    return found
