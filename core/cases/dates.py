"""Dates as registries write them: known only to a month or a year, or standing for none."""

import datetime as dt
import re

import numpy as np

from casekin.arrays import Array
from casekin.cases.months import month_number
from casekin.cases.values import Date, parse_date

UNKNOWN_WORDS = frozenset(
    {"nk", "n/k", "unk", "unknown", "not known", "missing", "pending", "not recorded"}
    | {"not reported", "not available", "no data", "[unknown]", "[pending]", "unbekannt"}
)
"""Folded words which say that there is a date, though nobody knows it."""

# What databases and spreadsheets write for "never": their first or their last day.
_NEVER = ("0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01")
_NEVER_DAYS = np.array([*_NEVER, "2099-12-31"], "datetime64[D]")
_FAR_OFF = np.datetime64("2900-01-01")
_LAST_SERIAL = "2958465"  # 9999-12-31, as a spreadsheet counts it
_MAY_BE_NEVER = re.compile(r"000[01]|1753|18[09][09]|1900|2099|29\d\d|[3-9]\d{3}")
_ZEROS = re.compile(r"0{1,4}[-./]?0{1,2}[-./]?0{2,4}( 00:00(:00)?)?")
_YEAR = re.compile(r"(?:19|20|21)\d\d")
_UNKNOWN_PART = re.compile(r"99|0?0|x+|u[nk]k?|nk|\?+|de")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(99|00)?")


def is_placeholder(text: str) -> bool:
    """Whether ``text`` is a date such as 9999-12-31, which stands for none."""
    if text == _LAST_SERIAL or not _MAY_BE_NEVER.search(text):
        return text == _LAST_SERIAL
    date = parse_date(text)
    day = date and (date.day_first or date.month_first)
    return bool(
        are_placeholders(np.array(day, "datetime64[us]")) if day else _ZEROS.fullmatch(text)
    )


def are_placeholders(dates: Array) -> Array:
    return (dates >= _FAR_OFF) | np.isin(dates.astype("datetime64[D]"), _NEVER_DAYS)


def period_of(text: str) -> tuple[dt.datetime, dt.datetime] | None:
    """The first and the last day of a date such as 2019, 03/2018, "März 2018" or 99/99/2017."""
    if len(text) > 30:
        return None
    compact = _COMPACT.fullmatch(text)
    parts = compact.groups("99") if compact else re.split(r"[-./, 年月]+", text.lower())
    known = [part for part in parts if part and not _UNKNOWN_PART.fullmatch(part)]
    years = [part for part in known if _YEAR.fullmatch(part)]
    if len(years) != 1 or len(known) > 2:
        return None
    year, rest = int(years[0]), "".join(part for part in known if part != years[0])
    month = int(rest) if rest.isdecimal() else month_number(rest) if rest else 0
    if 1 <= month <= 12:
        following = dt.datetime(year + month // 12, month % 12 + 1, 1)
        return dt.datetime(year, month, 1), following - dt.timedelta(days=1)
    only_day = len(parts) == 3 and 12 < month <= 31
    return (dt.datetime(year, 1, 1), dt.datetime(year, 12, 31)) if only_day or not rest else None


def parse_day_or_period(text: str) -> Date | None:
    """A period is read as its middle day."""
    if (date := parse_date(text)) or not (period := period_of(text)):
        return date
    middle = period[0] + dt.timedelta(days=(period[1] - period[0]).days // 2)
    return Date(middle, middle, partial=True)


def is_plainly_month(text: str) -> bool:
    """Unlike a titre of 1/2000 or the winter of 2010-11, it can hardly be anything else."""
    period = period_of(text)
    if period is None or period[0].month != period[1].month or re.match(r"\d\D", text):
        return False
    return not (text[:4].isdecimal() and period[0].month == (period[0].year + 1) % 100)
