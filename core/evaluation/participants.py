"""Who was learned from and who was tested: counts, outcomes, characteristics and blanks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.derived.course import Course
from casekin.cases.display import plain, show
from casekin.cases.schema import Column
from casekin.cohort.characteristics import middle_words
from casekin.evaluation.groups import is_demographic
from casekin.storable import storable
from casekin.tables.text import as_text

_MOST_FEATURES = 50
_MOST_DATES = 4
_FEW_VALUES = 5
_MOST_LEVELS = 6


@storable("column-summary")
@dataclass(frozen=True)
class ColumnSummary:
    blank: int
    counts: dict[str, int]
    """Of the cohort's commonest values, as stored. Empty for a measurement or a date."""
    middle: str = ""
    """The median and the middle half; for a date, the first and last month."""


@storable("tested-side")
@dataclass(frozen=True)
class Side:
    title: str
    cases: int
    patients: int
    blank_share: float
    """Of all the features' cells."""
    complete: int
    """The cases with no blank feature."""
    columns: dict[str, ColumnSummary]


def describe(cases: CaseBase, sides: Mapping[str, Ints]) -> tuple[Side, ...]:
    """Each side is a title and its rows. All are described by the same columns and values."""
    levels = {column: _levels(column, cases.frame[column.name]) for column in _described(cases)}
    blanks = cases.frame[[column.name for column in cases.schema.features]].isna().mean(axis=1)
    return tuple(
        Side(
            title,
            len(rows),
            len(np.unique(cases.patients[rows])),
            float(blanks.take(rows).mean()),
            int((blanks.take(rows) == 0).sum()),
            {column.name: _summary(cases, column, rows, own) for column, own in levels.items()},
        )
        for title, rows in sides.items()
    )


def one_per_measure(columns: Iterable[Column]) -> list[Column]:
    """A measure's lowest, mean, trend and so on would crowd out the other measures."""
    first: dict[object, Column] = {}
    for column in columns:
        course = column.derivation
        first.setdefault(course.measure if isinstance(course, Course) else column.name, column)
    return list(first.values())


def _described(cases: CaseBase) -> list[Column]:
    schema = cases.schema
    usable = [c for c in schema.columns if c.kind != "text" and not c.encoded]
    features = [c for c in usable if c.role == "feature" and c.view not in schema.wide_views]
    features = one_per_measure(features)
    features.sort(key=lambda column: not is_demographic(column.name))
    dates = [c for c in usable if c.role == "shown" and c.kind == "date"]
    outcomes = [c for c in usable if c.role == "outcome"]
    return [*outcomes, *dates[:_MOST_DATES], *features[:_MOST_FEATURES]]


def _levels(column: Column, values: pd.Series) -> list[object]:
    if column.kind == "date" or (column.kind == "number" and values.nunique() > _FEW_VALUES):
        return []
    counts = values.value_counts().sort_index()
    most = 2 * _MOST_LEVELS if column.role == "outcome" else _MOST_LEVELS
    return list(counts[counts > 0].nlargest(most).sort_index().index)


def _summary(cases: CaseBase, column: Column, rows: Ints, levels: list[object]) -> ColumnSummary:
    values = cases.frame[column.name].take(rows)
    blank = int(values.isna().sum())
    if levels or not values.count():
        return ColumnSummary(
            blank, {as_text(plain(one)): int((values == one).sum()) for one in levels}
        )
    if column.kind == "date":
        months = (show(column, day)[:7] for day in (values.min(), values.max()))
        return ColumnSummary(blank, {}, " to ".join(months))
    return ColumnSummary(blank, {}, middle_words(cases, column.name, values))
