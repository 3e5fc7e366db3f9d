"""Splits that follow a column: each site left out in turn, or the later patients."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.cases.cells import natural_order, read_category
from casekin.cases.display import plain, show
from casekin.cases.schema import Column
from casekin.cases.values import parse_date
from casekin.errors import CasekinError
from casekin.evaluation.splits import Scheme, Split, make_splits
from casekin.notices import Remedy
from casekin.protocol.finder import Finder
from casekin.tables.text import as_text, counted

MOST_SITES = 200
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_LATER_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Division:
    splits: list[Split]
    left_out: tuple[str, ...] = ()
    """Who is neither learned from nor tested, and why."""
    notes: tuple[str, ...] = ()


def divide(cases: CaseBase, scheme: Scheme, seed: int) -> Division:
    if not scheme.column:
        return Division(make_splits(cases, scheme, seed))
    column = _column(cases, scheme.column)
    divided = _by_time(cases, column, scheme.start) if scheme.start else _by_site(cases, column)
    if not (blank := int(cases.frame[column.name].isna().sum())):
        return divided
    unplaced = f"Left out: {counted(blank, 'case')} with no “{column.title}”."
    return replace(divided, left_out=(unplaced, *divided.left_out))


def checked(cases: CaseBase, scheme: Scheme) -> Scheme:
    """With its column named as stored. One that cannot divide these cases is refused."""
    if not scheme.column:
        return scheme
    scheme = replace(scheme, column=_column(cases, scheme.column).name)
    divide(cases, scheme, 0)
    return scheme


def site_columns(cases: CaseBase) -> list[Column]:
    """Those that could name a site."""
    return [column for column in _usable(cases) if not _why_no_site(cases, column)]


def time_columns(cases: CaseBase) -> list[Column]:
    """Dates, and numbers that look like years or are not matched on."""

    def fits(column: Column) -> bool:
        if (times := _times(cases, column)) is None or times.nunique() < 2:
            return False
        if column.kind == "date" or column.role == "shown":
            return True
        return bool(times.dropna().between(1900, 2200).all())

    return [column for column in _usable(cases) if fits(column)]


def usual_start(cases: CaseBase, column: Column) -> str:
    """A value from which on about the last third of the cases lie."""
    times = _times(cases, column)
    assert times is not None
    start = times.quantile(1 - _LATER_SHARE, interpolation="higher")
    start = max(start, times[times > times.min()].min())
    if column.kind == "category" and column.ordered:
        return column.categories[int(start)]
    return as_text(plain(start))


def _usable(cases: CaseBase) -> list[Column]:
    wide = cases.schema.wide_views
    return [
        column
        for column in cases.schema.columns
        if column.role in ("feature", "shown") and not column.encoded and column.view not in wide
    ]


def _column(cases: CaseBase, name: str) -> Column:
    column = cases.schema.by_name[Finder(cases.name, cases.schema.by_name).one(name)]
    if column.role not in ("feature", "shown") or column.encoded:
        raise CasekinError(
            f'"{column.name}" is an id, an outcome, a scan or a note, so the cases cannot be split '
            "by it. Choose the column of the site, or of the date.",
            Remedy("cv"),
        )
    return column


def _why_no_site(cases: CaseBase, column: Column) -> str:
    values = cases.frame[column.name]
    if column.kind == "date" or (column.kind == "number" and (values.dropna() % 1 != 0).any()):
        return "holds dates or measurements"
    count = values[cases.target.known].nunique()
    if 2 <= count <= min(MOST_SITES, len(cases) // 2):
        return ""
    return f"has {counted(count, 'value')} among {counted(len(cases), 'case')}"


def _by_site(cases: CaseBase, column: Column) -> Division:
    if reason := _why_no_site(cases, column):
        raise CasekinError(
            f'In {cases.name}, "{column.name}" {reason}. To leave out each site in turn, choose a '
            f"column that names from 2 to {MOST_SITES} sites.",
            Remedy("cv"),
        )
    places, sites = pd.factorize(cases.frame[column.name])
    names = [as_text(plain(site)) for site in sites]
    splits, spared = [], np.zeros(len(cases), dtype=bool)
    for site in sorted(range(len(sites)), key=lambda site: natural_order(names[site])):
        here = places == site
        theirs = np.isin(cases.patients, cases.patients[here])
        spared |= theirs & ~here & (places >= 0)
        if (here & cases.target.known).any():
            splits.append(_split(cases, ~theirs & (places >= 0), here, names[site]))
    notes = []
    if several := len(np.unique(cases.patients[spared])):
        notes.append(
            f"Seen at several sites: {counted(several, 'patient')}. None of their cases is learned "
            "from while one of their sites is tested."
        )
    if column.role == "feature" and column.kind == "number":
        notes.append(
            f"“{column.title}” is matched on as a number, so a site that is left out is likened to "
            "those with the nearest numbers. If they are only codes, make it a category."
        )
    return Division(splits, notes=tuple(notes))


def _by_time(cases: CaseBase, column: Column, start: str) -> Division:
    if (times := _times(cases, column)) is None:
        raise CasekinError(
            f'In {cases.name}, "{column.name}" holds neither dates nor numbers, so it does not say '
            "who came later. Choose the column of a date or a year.",
            Remedy("cv"),
        )
    cut = _cut(column, start)
    before, after = (times < cut).to_numpy(), (times >= cut).to_numpy()
    # Whoever had been seen by then is no new patient.
    back = after & np.isin(cases.patients, cases.patients[before])
    split = _split(cases, before, after & ~back, "")
    if not (cases.target.known[split.train].any() and len(split.test)):
        ends = [
            show(column, cases.frame[column.name][at]) for at in (times.idxmin(), times.idxmax())
        ]
        side = "from then on" if cases.target.known[split.train].any() else "before then"
        raise CasekinError(
            f'In {cases.name}, "{column.name}" runs from {ends[0]} to {ends[1]}. Split at {start}, '
            f"no patient with an outcome was first seen {side}. Choose a time in between.",
            Remedy("cv"),
        )
    later = f"Left out: {counted(int(back.sum()), 'later case')} of patients who were learned from."
    return Division([split], (later,) * bool(back.any()))


def _times(cases: CaseBase, column: Column) -> pd.Series | None:
    """Values that can be compared; None if the column has no order, or no value."""
    values = cases.frame[column.name]
    if not values.count():
        return None
    if column.kind in ("number", "date"):
        return values
    if column.kind == "category" and column.ordered:
        return values.cat.codes.where(values.notna())
    if column.kind == "category" and all(level.isdecimal() for level in column.categories):
        return values.astype(float)
    return None


def _cut(column: Column, text: str) -> float | pd.Timestamp:
    if column.kind == "date":
        if month := re.fullmatch(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?", text):
            return pd.Timestamp(int(month[1]), int(month[2] or 1), 1)
        date = None if _NUMBER.fullmatch(text) and len(text) != 8 else parse_date(text)
        if date and (day := date.value(column.date_order)):
            return pd.Timestamp(day)
        wanted = "a year or a date, such as 2019 or 2019-07-31"
    elif column.kind == "category" and column.ordered:
        if (level := read_category(column, text)) in column.categories:
            return column.categories.index(level)
        wanted = f"one of its levels, such as {column.categories[-1]}"
    elif _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    else:
        wanted = "a number"
    raise CasekinError(f'"{column.name}" cannot be split at "{text}". Give {wanted}.', Remedy("cv"))


def _split(cases: CaseBase, learned: Bools, tested: Bools, name: str) -> Split:
    rows = np.argsort(cases.id_ranks)
    return Split(0, rows[learned[rows]], rows[(tested & cases.target.known)[rows]], name)
