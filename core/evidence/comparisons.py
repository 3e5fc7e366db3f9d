"""Outlooks side by side: through each view alone, and within the groups of a column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.evidence.calibration import Calibration
from casekin.evidence.outlooks import ClassOutlook, Outlook
from casekin.evidence.question import Measure, Question
from casekin.evidence.votes import Nearest, weigh
from casekin.retrieval.queries import view_title

DESCRIPTION_ONLY = (
    "This describes what was recorded. It is not the effect of a treatment: the groups differ in "
    "other ways, including the reasons for choosing it."
)
_MOST_SCORED = 5000
_MOST_GROUPS = 6
_CLEAR_GAP = 0.2


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    size: int
    outlook: Outlook


def by_view(question: Question) -> list[Group]:
    """The outlook from each view that the patient has; empty unless views are merged."""
    matcher, cases, query = question.matcher, question.cases, question.query
    if not matcher.view_weights:
        return []
    usable = cases.target.known & (True if question.allowed is None else question.allowed)
    if query.rows[0] >= 0:
        usable &= cases.patients != cases.patients[query.rows[0]]
    rows = np.argsort(cases.id_ranks)
    rows = np.random.default_rng(matcher.recipe.seed).permutation(rows[usable[rows]])[:_MOST_SCORED]
    found = {}
    for view, distances in matcher.view_distances(query, rows).items():
        related = np.flatnonzero(distances < (1.0 if matcher.distance.bounded else np.inf))
        closest = related[np.argsort(distances[related], kind="stable")]
        closest = closest[: question.calibration.counted]
        found[view_title(view)] = rows[closest], distances[closest]
    return _groups(question, found)


def disagreement(views: list[Group]) -> str:
    """A notice if two views clearly point to different outcomes; else empty."""
    if not any(_differ(a.outlook, b.outlook) for a, b in combinations(views, 2)):
        return ""
    said = []
    for view in views:
        measure = Measure.of(view.outlook)
        said.append(f"{view.name} alone: {measure.title}, {measure.said(view.outlook)}")
    return f"The views point to different outcomes. {'; '.join(said)}."


def split_by(question: Question, name: str) -> list[Group]:
    """The counted cases by their value of the column ``name``, each case weighing the same."""
    rows = question.summary.counted.rows
    labels = _labels(question.cases, name, rows)
    found = {
        label: (rows[labels == label], np.zeros((labels == label).sum()))
        for label in labels.categories
    }
    return _groups(replace(question, calibration=Calibration(len(rows), "inverse")), found)


def _groups(question: Question, found: Mapping[str, tuple[Ints, Floats]]) -> list[Group]:
    found = {name: cases for name, cases in found.items() if len(cases[0])}
    if not found:
        return []
    rows = np.full((len(found), max(len(own) for own, _ in found.values())), -1)
    distances = np.full(rows.shape, np.nan)
    for place, (own, apart) in enumerate(found.values()):
        rows[place, : len(own)], distances[place, : len(own)] = own, apart
    votes = weigh(Nearest(rows, distances), question.cases.patients, question.calibration.weighting)
    return [
        Group(name, len(found[name][0]), outlook)
        for name, outlook in zip(found, question.outlooks(votes), strict=True)
        if outlook is not None
    ]


def _differ(a: Outlook, b: Outlook) -> bool:
    if isinstance(a, ClassOutlook) and isinstance(b, ClassOutlook):
        gap = np.abs(a.probabilities - b.probabilities).max()
        return a.likeliest != b.likeliest and gap >= _CLEAR_GAP
    measure = Measure.of(a)
    one, other = measure.read(a), measure.read(b)
    return bool(one and other and (one.high < other.low or other.high < one.low))


def _labels(cases: CaseBase, name: str, rows: Ints) -> pd.Categorical:
    """Many numbers are cut at their median, and the rarest of many categories go together."""
    column, values = cases.schema.by_name[name], cases.frame[name].take(rows)
    if column.kind in ("number", "date") and values.nunique() > _MOST_GROUPS:
        cut = values.quantile(0.5, interpolation="lower")
        names = [f"{side} {show(column, cut)}" for side in ("up to", "above")]
        labels = np.where(values <= cut, *names)
    else:
        labels = np.array([show(column, value) for value in values], dtype=object)
        distinct = [show(column, value) for value in values.dropna().sort_values()]
        commonest = pd.Series(distinct).value_counts().index[:_MOST_GROUPS]
        names = [label for label in dict.fromkeys(distinct) if label in commonest]
        labels = np.where(np.isin(labels, names), labels, "Other values")
    labels = np.where(values.isna(), "Not recorded", labels)
    return pd.Categorical(labels, list(dict.fromkeys([*names, "Other values", "Not recorded"])))
