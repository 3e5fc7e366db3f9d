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
_NO_START = re.compile(
    r"birth|born|dob|geb|death|died|dod|last|end|exit|stop|disch|follow|event|censor|outcome"
)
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
    schema, frame, clock = cases.schema, cases.frame, cases.timeline.clock
    start = clock.origin if clock else schema.timing.column if schema.timing else ""
    years = {}
    for column in shown:
        cells = frame[column.name]
        if column.kind not in ("date", "number") or cells.nunique() < 2:
            continue
        if column.name == start and column.kind == "date":
            return [start]
        if _NO_START.search(fold_name(column.title)) or column.name == schema.design.followed_until:
            continue
        if column.kind == "date":
            years[column.name] = (cells.dt.year + cells.dt.day_of_year / 366).median()
        elif cells.dropna().between(1900, 2100).all():
            years[column.name] = cells.median()
    return sorted(years, key=lambda name: (years[name], name))[:1]
