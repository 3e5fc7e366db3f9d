"""How the patients who are asked about differ from the cases that answer for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cases.schema import Column
from casekin.evidence.wording import percent
from casekin.project.monitoring.alarm import FEWEST
from casekin.project.monitoring.asked import Said
from casekin.project.staleness import FALSE_ALARMS, differ
from casekin.reading.queries import Patient

LATEST = 300
_REFERENCE = 5_000


@dataclass(frozen=True)
class Shift:
    column: str
    title: str
    what: str
    """What the two figures are, such as "median"."""
    cohort: str
    asked: str


def shifts_among(cases: CaseBase, latest: Sequence[Said]) -> list[Shift]:
    """By the test that says when relearning is due. Blanks are compared apart from values."""
    typed = [said for said in latest if isinstance(said.patient, Patient)]
    stored = min([len(cases), *(said.stored for said in typed)])
    if min(len(typed), stored) < FEWEST:
        return []
    schema = cases.schema
    columns = [
        column
        for column in schema.features
        if column.kind in ("number", "category") and not column.packed
        if column.view not in schema.wide_views
    ]
    cohort = cases.frame.iloc[: stored : -(-stored // _REFERENCE)]
    values = [said.patient.values for said in typed if isinstance(said.patient, Patient)]
    asked = pd.DataFrame(values, columns=[column.name for column in columns])
    level = FALSE_ALARMS / max(2 * len(columns), 1)
    return [s for c in columns for s in _shifts(c, cohort[c.name], asked[c.name], level)]


def _shifts(column: Column, old: pd.Series, new: pd.Series, level: float) -> Iterator[Shift]:
    def shift(what: str, *figures: str) -> Shift:
        return Shift(column.name, column.title, what, *figures)

    blanks = [side.isna().to_numpy(float) for side in (old, new)]
    if differ(blanks[0], blanks[1], level):
        yield shift("left blank", *(percent(side.mean()) for side in blanks))
    old, new = old.dropna(), new.dropna()
    if min(len(old), len(new)) < FEWEST:
        return
    if column.kind == "number":
        numbers = [side.to_numpy(float) for side in (old, new)]
        if differ(numbers[0], numbers[1], level):
            yield shift("middle half", *(_middle(column, side) for side in numbers))
        return
    old, new = old.astype("str"), new.astype("str")
    gaps = new.value_counts(normalize=True).sub(old.value_counts(normalize=True), fill_value=0)
    most = gaps.abs().round(9).sort_index().idxmax() if len(gaps) > 2 else gaps.idxmax()
    has = [(side == most).to_numpy(float) for side in (old, new)]
    if differ(has[0], has[1], level / max(len(gaps) - 1, 1)):
        yield shift(f"“{column.level_name(most)}”", *(percent(side.mean()) for side in has))


def _middle(column: Column, values: Floats) -> str:
    low, high = (show(column, end) for end in np.quantile(values, [0.25, 0.75], method="nearest"))
    return low if low == high else f"{low} to {high}"
