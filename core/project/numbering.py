"""The ids that Casekin gives to cases that come without one. None is ever given twice."""

import re

import numpy as np

from casekin.arrays import Array
from casekin.cases.casebase import CaseBase


def last_number(cases: CaseBase) -> int:
    """The highest among the ids that Casekin has given to these cases, or 0."""
    pattern = re.compile(rf"{_prefix(cases)}(\d+)")
    return max((int(found[1]) for found in map(pattern.fullmatch, cases.ids) if found), default=0)


def fresh_ids(cases: CaseBase, count: int, numbered: int) -> Array:
    """``numbered`` is the highest number of a case that has been erased, undone or left out."""
    first = 1 + max(last_number(cases), numbered)
    return np.array([f"{_prefix(cases)}{first + place}" for place in range(count)], dtype=object)


def _prefix(cases: CaseBase) -> str:
    return "added-" if cases.has_ids else ""
