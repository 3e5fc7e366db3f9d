"""Numbers that may not be measurements. They are pointed out, and never changed unasked."""

import re
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Kind
from casekin.tables.table import Note
from casekin.tables.text import as_text, counted, fold_name

_MISSING_CODES = [0, -1, -7, -8, -9, 9, -88, 88, -99, 99, 99.9, 777, 888, -999, 999, 999.9]
_MISSING_CODES += [8888, -9999, 9999, 99999, 999999]
_CODE_NAME = re.compile(r"\b(id|code|type|site|centre|center|group|source|race|ethnicity)\b")
_ORDERED_NAME = re.compile(r"\b(stage|grade|score|scale|count|num|number|n|days|nyha|ecog|asa)\b")
_DATE_NAME = re.compile(r"\b(date|datum|dob|born)\b")


@dataclass(frozen=True)
class Hint:
    """``missing`` may stand for a blank, or else the column may be of another ``kind``."""

    note: Note
    missing: str = ""
    kind: Kind | None = None


def hints(cases: CaseBase) -> list[Hint]:
    numbers = [c for c in cases.schema.columns if c.kind == "number" and c.role != "shown"]
    found, coded = [], []
    for column in numbers:
        if column.view in cases.schema.wide_views:  # some gene would always fit by chance
            continue
        values = cases.frame[column.name].to_numpy()
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        for end in (0, -1) if len(distinct) > 2 else ():
            if distinct[end] in _MISSING_CODES and _stands_apart(distinct, counts, end):
                code, cells = as_text(float(distinct[end])), counted(int(counts[end]), "case")
                text = f"{code} ({cells}) is far from every other value. Does it mean not recorded?"
                found.append(Hint(Note(text, "missing", (column.name,), asks=True), code))
        if (
            column.role == "feature"
            and not column.unit
            and _are_codes(column.name, distinct, counts)
        ):
            coded.append(column.name)
        if column.role == "feature" and _are_day_numbers(column.name, distinct):
            text = "these look like a spreadsheet's day numbers. Are they dates?"
            found.append(Hint(Note(text, "ignore", (column.name,), asks=True), kind="date"))
    if coded:
        text = "only a few whole numbers occur. Are they codes for categories, with no order?"
        found.append(Hint(Note(text, "categorical", tuple(coded), asks=True), kind="category"))
    return found


def _stands_apart(distinct: Floats, counts: Ints, end: int) -> bool:
    rest, weights = np.delete(distinct, end), np.delete(counts, end)
    gap = abs(distinct[end] - rest[end])
    if distinct[end] == 0:  # a true zero, as of pack-years, has small values next to it
        low, high = np.quantile(rest, [0.25, 0.75], weights=weights, method="inverted_cdf")
        return bool(end == 0 and len(rest) >= 10 and gap > high - low and gap > np.ptp(rest) / 10)
    return bool(gap > max(2, np.ptp(rest) / 2) or (distinct[end] < 0 <= rest[0] and gap > 5))


def _are_day_numbers(name: str, distinct: Floats) -> bool:
    """A spreadsheet counts 1 January 2000 as 36526. Older dates need a name that says so."""
    first = 3000 if _DATE_NAME.search(fold_name(name)) else 36526
    return bool(len(distinct) >= 10 and distinct[0] >= first and distinct[-1] < 50000)


def _are_codes(name: str, distinct: Floats, counts: Ints) -> bool:
    if len(distinct) < 3 or counts.sum() < 5 * len(distinct) or np.any(distinct % 1):
        return False
    if _ORDERED_NAME.search(fold_name(name)):
        return False
    if _CODE_NAME.search(fold_name(name)):
        return len(distinct) <= 50
    # A count starts at zero and thins out.
    is_count = distinct[0] == 0 and np.all(np.diff(counts) <= 0)
    return len(distinct) <= 7 and distinct[-1] <= 10 and not is_count
