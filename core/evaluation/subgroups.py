"""The scores among the patients of each sex, site or age band."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.cases.choices import Finder
from casekin.cases.display import show
from casekin.cases.schema import Column, Schema
from casekin.errors import CasekinError
from casekin.evaluation.scoring import score
from casekin.evaluation.validation import Tested, Validation
from casekin.evidence.skill import Score

_MOST_GROUPS = 12
_BANDS = 3
_FEWEST_PATIENTS = 10


@dataclass(frozen=True, eq=False)
class Subgroup:
    label: str
    cases: int
    scores: dict[str, Score]
    """Empty for a group too small to score."""


def grouping_columns(schema: Schema) -> list[Column]:
    return [c for c in schema.columns if c.role in ("feature", "shown") and c.kind != "text"]


def grouping_column(cases: CaseBase, name: str) -> Column:
    column = cases.schema.by_name[Finder(cases.name, cases.schema.by_name).one(name)]
    if column not in grouping_columns(cases.schema):
        raise CasekinError(
            f'"{name}" is an id, an outcome or free text, so it makes no subgroups. '
            "Choose a category, a number or a date."
        )
    return column


def subgroups(
    validation: Validation, method: Tested, tested: CaseBase, column: Column
) -> list[Subgroup]:
    """``tested`` is the cohort, or the separate file if that was the test."""
    values = tested.frame[column.name].take(np.argsort(tested.id_ranks)).reset_index(drop=True)
    groups = []
    for label, members in _groups(column, values).items():
        inside = members.to_numpy(bool)[validation.truth.ranks]
        if inside.any():
            truth = validation.truth.take(inside)
            enough = truth.patient_count >= _FEWEST_PATIENTS
            scores = score(truth, method.forecast.take(inside)) if enough else {}
            groups.append(Subgroup(label, truth.case_count, scores))
    return groups


def _groups(column: Column, values: pd.Series) -> dict[str, pd.Series]:
    """Every case is in exactly one group."""
    counts = values.value_counts().sort_index()
    if column.kind == "category" or len(counts) <= 2 * _BANDS:
        common = counts.nlargest(_MOST_GROUPS).sort_index().index
        groups = {show(column, value): values == value for value in common}
        groups["All other values"] = values.notna() & ~values.isin(common)
    else:
        edges = values.quantile(np.arange(1, _BANDS) / _BANDS, interpolation="lower").unique()
        bands = sum(values > edge for edge in edges)
        groups = {}
        for _, band in values.dropna().groupby(bands):
            low, high = band.min(), band.max()
            label = " to ".join(dict.fromkeys(show(column, end) for end in (low, high)))
            groups[label] = groups.get(label, False) | values.between(low, high)
    groups["Not recorded"] = groups.get("Not recorded", False) | values.isna()
    return groups
