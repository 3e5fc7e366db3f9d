"""When and where a case was treated. Both sway the choice and the outcome, matched on or not."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Codes
from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Column
from casekin.storable import storable
from casekin.tables.text import fold_name

_SITE = re.compile(
    r"(.* )?(hospital|site|cent(re|er|ro)|clinic|facility|practice|institution|zentrum|klinik)"
    r" ?(id|code|no|nr|number|name)?"
)
_BODY = re.compile(r"tumou?r|primary|lesion|anatom|metast|recur|relaps|infect|biopsy")
_NO_START = re.compile(r"birth|\b(born|dob|dod|last|end|exit|stop)\b|death|died|follow|censor")
_LIFETIME = 15  # years before the latest date, from which one is taken for a birth
_MOST_SITES = 300


@storable("treatment-setting")
@dataclass(frozen=True)
class Setting:
    """Columns that are only shown, and that a comparison adjusts for all the same."""

    columns: tuple[str, ...] = ()
    levels: tuple[tuple[str, ...], ...] = ()
    """For each column its sites; none for the calendar."""

    @classmethod
    def of(cls, cases: CaseBase) -> "Setting":
        treatment = cases.schema.treatment
        if treatment is None or treatment.randomised:
            return cls()
        shown = [
            column
            for column in cases.schema.columns
            if column.role == "shown" and column.view not in cases.schema.wide_views
            if not column.encoded and cases.frame[column.name].notna().mean() >= 0.9
        ]
        found: dict[str, tuple[str, ...]] = dict.fromkeys(_calendar(cases, shown), ())
        for column in shown:
            name = fold_name(column.name)
            if _SITE.fullmatch(name) and not _BODY.search(name):
                sites = tuple(sorted(cases.frame[column.name].dropna().astype(str).unique()))
                if column.name not in treatment.later and 1 < len(sites) <= _MOST_SITES:
                    found[column.name] = sites
        return cls(tuple(found), tuple(found.values()))

    @property
    def numeric(self) -> Bools:
        return np.array([not sites for sites in self.levels], bool)

    def beside(self, codes: Codes, cases: CaseBase) -> Codes:
        """The codes of all ``cases``, with one more for each column."""
        more = []
        for name, sites in zip(self.columns, self.levels, strict=True):
            cells = cases.frame[name]
            if sites:
                places = pd.Index(sites).get_indexer(pd.Index(cells.astype(str)))
                more.append(np.where(places < 0, np.nan, places))
            elif cases.schema.by_name[name].kind == "date":
                more.append(((cells - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float))
            else:
                more.append(cells.to_numpy(float))
        return np.column_stack([codes, *more]).astype(codes.dtype) if more else codes


def _calendar(cases: CaseBase, shown: list[Column]) -> list[str]:
    """The start of the follow-up, or else the earliest date or year. A later one may leak."""
    schema, clock = cases.schema, cases.timeline.clock
    start = clock.origin if clock else schema.timing.column if schema.timing else ""
    if start and schema.by_name[start].kind == "date":
        return [c.name for c in shown if c.name == start and cases.frame[start].nunique() > 1]
    middles = {}
    for column in shown:
        if column.kind not in ("date", "number") or _NO_START.search(fold_name(column.title)):
            continue
        years = cases.frame[column.name]
        if column.kind == "date":
            years = years.dt.year + years.dt.day_of_year / 366
        elif not years.dropna().between(1900, 2100).all():
            continue
        if years.nunique() > 1 and not (clock and _goes_with_the_end(years, cases)):
            middles[column.name] = years.median()
    near = [name for name in middles if middles[name] > max(middles.values()) - _LIFETIME]
    return sorted(near, key=lambda name: (middles[name], name))[:1]


def _goes_with_the_end(years: pd.Series, cases: CaseBase) -> bool:
    """Those who start later are followed for less long, and those who end later for longer."""
    ends = pd.Series(cases.target.values)
    return ends.nunique() > 1 and bool(years.corr(ends) > 0.3)
