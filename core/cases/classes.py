"""How a class is spoken of, alike for a patient, a group and a validation."""

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.wording import class_name, is_death, outcome_title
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
_DIED = frozenset({"death", "dead", "died", "deceased"})
_YES = frozenset({"yes", "true", "y"})  # not 1, since some registries write 1 for alive


def feared_class(cases: CaseBase) -> int:
    """Of two classes, the one whose chance is given: the last by name, unless that is good news."""
    first, last = np.argsort(cases.target.classes)[[0, -1]].tolist()
    one, other = class_name(cases, first), class_name(cases, last)
    return first if fold(other) in _REASSURING or (_died(one) and not is_death(other)) else last


def class_phrase(cases: CaseBase, index: int) -> str:
    """Such as "diagnosis “benign”". A class that repeats its column's name stands alone."""
    title, name = outcome_title(cases), class_name(cases, index)
    return f"“{name}”" if _repeats(title, name) else f"{title} “{name}”"


def class_happened(cases: CaseBase, index: int) -> str:
    """What follows "patients", such as "died" or "had diagnosis “benign”"."""
    title, name = outcome_title(cases), class_name(cases, index)
    affirms = fold(name) in _YES
    if _died(name) or (affirms and _died(title)):
        return "died"
    if _repeats(title, name):
        return f"were recorded as “{name}”"
    if affirms or fold(name) == "no" or name.isdigit():
        return f"had “{name}” for {title}"
    return f"had {title} “{name}”"


def _died(name: str) -> bool:
    return fold(name) in _DIED


def _repeats(title: str, name: str) -> bool:
    return f" {fold_name(title)} " in f" {fold_name(name)} "
