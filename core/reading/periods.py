"""The cells of a follow-up that say less than a date: a month, a year, or "unknown"."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from casekin.cases.cells import Cells
from casekin.cases.dates import UNKNOWN_WORDS, period_of
from casekin.cases.derived import TimeBetween
from casekin.tables.text import fold


def narrow_periods(span: TimeBetween, cells: Mapping[str, Cells], values: dict[str, Any]) -> None:
    """Move each partial date in ``values`` to the middle of what the row's other dates allow.

    An end lies after the start, and a death after the last contact.
    """
    for name in (*span.ends[::-1], span.start):
        own = cells.get(name)
        if own is None or own.is_dates or name not in values:
            continue
        periods = {t: period_of(t) for t, date in own.dates.items() if date and date.partial}
        if not len(rows := own.rows_of(periods)):
            continue
        first, last = np.array([periods[own.texts[at]] for at in own.places[rows]], "M8[us]").T
        if name == span.start:
            for end in span.ends:
                other = values[end][rows]
                last = np.where((other >= first) & (other < last), other, last)
        else:
            for earlier in (span.start, *span.ends[span.ends.index(name) + 1 :]):
                other = values[earlier][rows]
                first = np.where((other > first) & (other <= last), other, first)
        dates = np.array(values[name], "M8[us]")
        dates[rows] = np.where(np.isnat(dates[rows]), dates[rows], _middle(first, last))
        values[name] = dates


def unknown_dates(cells: Cells) -> dict[str, str]:
    """Remarks on the cells which say that there was an event, but not when."""
    texts = (text for text in cells.counts if fold(text) in UNKNOWN_WORDS) if cells.is_text else ()
    return dict.fromkeys(texts, "is no time of the event, so it was left blank")


def _middle(first: Any, last: Any) -> Any:
    return first + ((last - first) / 2).astype("m8[D]")
