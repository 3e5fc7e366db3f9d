"""What the cases look like at a glance: each column's gaps and spread, and the outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cases.horizons import duration_text, time_unit
from casekin.cases.outcomes import OutcomeKind, TimeOutcome
from casekin.cases.schema import Column
from casekin.cases.wording import competing_name, event_name
from casekin.tables.text import as_text, counted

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


def few_values(cases: CaseBase, name: str, most: int = 60) -> dict[str, int]:
    """A column's stored values as text, in order, with their counts; none if they are many."""
    counts = cases.frame[name].value_counts().sort_index()
    return {as_text(value): int(n) for value, n in counts.items()} if len(counts) <= most else {}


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
    known = int(cases.target.known.sum())
    text = _READ_BACK[cases.target.kind](cases, counted(known, "case"))
    if cases.schema.outcome and known < len(cases):
        text += f" No outcome is recorded for {len(cases) - known:,}."
    return text


def _outcomes(cases: CaseBase) -> tuple[Column, pd.Series]:
    assert cases.schema.outcome is not None
    name = cases.schema.outcome.column
    return cases.schema.by_name[name], cases.frame[name][cases.target.known]


def _classes_read_back(cases: CaseBase, total: str) -> str:
    return f"Of {total}, {_counts(*_outcomes(cases), 10)}."


def _numbers_read_back(cases: CaseBase, total: str) -> str:
    column, known = _outcomes(cases)
    return f"From {_range(column, known)}, median {show(column, known.median())}, in {total}."


def _times_read_back(cases: CaseBase, total: str) -> str:
    outcome = cases.schema.outcome
    assert isinstance(outcome, TimeOutcome)
    column, times = _outcomes(cases)
    status, ends = cases.schema.by_name[outcome.status], cases.frame[outcome.status][times.index]
    target = cases.target.take(cases.target.known)
    times = pd.Series(target.values, times.index)
    events, rivals = pd.Series(target.events, times.index), pd.Series(target.competing, times.index)
    noun = "death" if event_name(cases) == "death" else "event"
    which = " or ".join(map(status.level_name, outcome.events))
    text = f"{counted(int(events.sum()), noun)} ({status.title} = {which}) in {total}. "
    if cases.schema.timing and cases.schema.timing.visits:
        people = len(set(cases.patients[events.index[events]].tolist()))
        text = (
            f"{counted(people, 'patient')} had the event ({status.title} = {which}), after "
            f"{events.sum():,} of {counted(len(times), 'visit')}. "
        )
    if rivals.any():
        text += f"It was ruled out for {rivals.sum():,}, by {competing_name(cases)}. "
    if len(others := ends[~events & ~rivals]):
        counts = f": {_counts(status, others, 6)}" if others.notna().all() else ""
        text += f"The other {len(others):,} count as followed up without it{counts}. "
    if time_unit(cases):
        first, last = duration_text(cases, times.min()), duration_text(cases, times.max())
        return f"{text}Follow-up runs from {first} to {last}."
    return f"{text}Follow-up runs from {_range(column, times)}."


_READ_BACK: dict[OutcomeKind, Callable[[CaseBase, str], str]] = {
    "none": lambda *_: "No outcome is named.",
    "class": _classes_read_back,
    "number": _numbers_read_back,
    "time": _times_read_back,
}


def _profile(column: Column, cells: pd.Series) -> Profile:
    if column.kind == "category":
        counts = np.bincount(cells.cat.codes.to_numpy() + 1)
        if column.ordered:
            order = " < ".join(map(column.level_name, column.categories))
            bars = np.pad(counts[1:], (0, len(column.categories) + 1 - len(counts)))
            return Profile(column, int(counts[0]), order, bars[: 3 * _BARS].tolist())
        top = np.argsort(-counts[1:], kind="stable")[: np.count_nonzero(counts[1:])]
        names = ", ".join(map(column.level_name, cells.cat.categories[top[:4]]))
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


def _counts(column: Column, cells: pd.Series, most: int) -> str:
    counts = cells.value_counts(sort=False).loc[lambda counts: counts > 0]
    parts = [
        f'{count:,} {"is" if count == 1 else "are"} "{show(column, name)}"'
        for name, count in counts.iloc[:most].items()
    ]
    rest = [f"{len(counts) - most:,} more classes"] * (len(counts) > most)
    return ", ".join(parts + rest)
