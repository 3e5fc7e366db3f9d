"""What the cases look like at a glance: each column's gaps and spread, and the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.schema import Column
from casekin.tables.text import counted

_BARS = 12


@dataclass(frozen=True)
class Profile:
    """``bars`` is a histogram, or the counts of the commonest categories."""

    column: Column
    missing: int
    values: str
    bars: list[int]


def profiles(cases: CaseBase, columns: Sequence[Column]) -> list[Profile]:
    return [_profile(column, cases.frame[column.name]) for column in columns]


def overview(cases: CaseBase) -> str:
    """Such as ``418 cases · 17 features · 12% of their values blank``."""
    features, views = cases.schema.features, cases.schema.views
    parts = [counted(len(cases), "case"), counted(len(features), "feature")]
    if cases.schema.with_role("patient"):
        parts[0] += f" of {counted(int(cases.patients.max()) + 1, 'patient')}"
    if len(views) > 1:
        parts[1] += f" in {len(views)} views"
    blank = cases.frame.isna()[[column.name for column in features]].to_numpy().mean()
    share = "under 1%" if blank < 0.005 else f"{blank:.0%}"
    return " · ".join([*parts, f"{share} of their values blank" if blank else "no blanks"])


def outcome_read_back(cases: CaseBase) -> str:
    """The outcome as counts, so that a wrong column or event value is seen at once."""
    outcome, target = cases.schema.outcome, cases.target
    if outcome is None:
        return "No outcome is named."
    column = cases.schema.by_name[outcome.column]
    known = cases.frame[outcome.column][target.known]
    total = counted(len(known), "case")
    if isinstance(outcome, TimeOutcome):
        status = cases.frame[outcome.status][target.known]
        others = _counts(status[status != outcome.event], 6)
        events = int(target.events[target.known].sum())
        text = f"{counted(events, 'event')} ({outcome.status} = {outcome.event}) in {total}. "
        if others:
            text += f"The other {len(known) - events:,} count as followed up without it: {others}. "
        text += f"Follow-up runs from {_range(column, known)}."
    elif outcome.kind == "class":
        text = f"Of {total}, {_counts(known, 10)}."
    else:
        text = f"From {_range(column, known)}, median {show(column, known.median())}, in {total}."
    if len(known) < len(cases):
        text += f" No outcome is recorded for {len(cases) - len(known):,}."
    return text


def _profile(column: Column, cells: pd.Series) -> Profile:
    if column.kind == "category":
        counts = np.bincount(cells.cat.codes.to_numpy() + 1)
        top = np.argsort(-counts[1:], kind="stable")[: np.count_nonzero(counts[1:])]
        names = ", ".join(cells.cat.categories[top[:4]])
        values = names if len(top) <= 4 else f"{names} and {len(top) - 4:,} more"
        return Profile(column, int(counts[0]), values, counts[1:][top[:_BARS]].tolist())
    missing = int(cells.isna().sum())
    known = cells.dropna() if missing else cells
    if column.kind == "text" or known.empty:
        return Profile(column, missing, ", ".join([*known.iloc[:2], "…"]) if len(known) else "", [])
    numbers = known.to_numpy().astype(float)
    places = (numbers / 2 - numbers.min() / 2) / (numbers.max() / 2 - numbers.min() / 2 or 1)
    bars = np.bincount(np.minimum(places * _BARS, _BARS - 1).astype(int), minlength=_BARS)
    return Profile(column, missing, _range(column, known), bars.tolist())


def _range(column: Column, cells: pd.Series) -> str:
    return f"{show(column, cells.min())} to {show(column, cells.max())} {column.unit}".strip()


def _counts(cells: pd.Series, most: int) -> str:
    counts = cells.value_counts(sort=False).loc[lambda counts: counts > 0]
    parts = [
        f'{count:,} {"is" if count == 1 else "are"} "{name}"'
        for name, count in counts.iloc[:most].items()
    ]
    rest = [f"{len(counts) - most:,} more classes"] * (len(counts) > most)
    return ", ".join(parts + rest)
