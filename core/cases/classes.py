"""How a class is spoken of, alike for a patient, a group and a validation."""

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.wording import class_name, outcome_title
from casekin.tables.text import fold, fold_name

_REASSURING = frozenset(
    {
        "well",
        "healthy",
        "normal",
        "no",
        "negative",
        "none",
        "survived",
        "survivor",
        "living",
        "remission",
    }
)


def feared_class(cases: CaseBase) -> int:
    """Of two classes, the one whose chance is given: the last by name, unless that is good news."""
    first, last = np.argsort(cases.target.classes)[[0, -1]].tolist()
    return first if fold(class_name(cases, last)) in _REASSURING else last


def class_phrase(cases: CaseBase, index: int) -> str:
    """Such as "diagnosis “benign”". A class that repeats its column's name stands alone."""
    title, name = outcome_title(cases), class_name(cases, index)
    repeats = f" {fold_name(title)} " in f" {fold_name(name)} "
    return f"“{name}”" if repeats else f"{title} “{name}”"
