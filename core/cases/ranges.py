"""Normal ranges, as they are typed and as they stand in a column's name."""

import math
import re

from casekin.cases.values import parse_number
from casekin.errors import CasekinError
from casekin.tables.text import as_text

_AMOUNT = r"-?\d+(?:[.,]\d+)?"
_RANGE = rf"(?:({_AMOUNT}) ?(?:\.\.|[-–]|to) ?({_AMOUNT})|([<>≤≥])=? ?({_AMOUNT}))"
# A range in a name is the normal one only if it says so or has a unit: "pain (0-10)" is a scale.
_RANGE_IN_NAME = re.compile(
    rf"[(\[](?:[^()\[\]]*\b(?:ref|reference|normal|norm|nr)\b[a-z .:]*({_RANGE})[^()\[\]]*"
    rf"|({_RANGE}) ?[^\W\d]+/\w+)[)\]]",
    re.IGNORECASE,
)


def parse_range(text: str) -> tuple[float, ...]:
    """A normal range from ``3.5-5``, ``<5`` or ``>60``. An empty text gives none."""
    if not text.strip():
        return ()
    found = re.fullmatch(_RANGE, text.strip())
    low = high = math.nan
    if found and found[3]:
        limit = _amount(found[4])
        low, high = (-math.inf, limit) if found[3] in "<≤" else (limit, math.inf)
    elif found:
        low, high = _amount(found[1]), _amount(found[2])
    if not low <= high:
        raise CasekinError(f'Write a normal range as 3.5-5, <5 or >60, in place of "{text}".')
    return low, high


def range_text(reference: tuple[float, ...]) -> str:
    if not reference:
        return ""
    low, high = map(as_text, reference)
    return f"≤{high}" if low == "-inf" else f"≥{low}" if high == "inf" else f"{low} to {high}"


def range_in(name: str) -> tuple[float, ...]:
    """The normal range in a name such as ``sodium (135-145 mmol/L)`` or ``CRP (ref <5)``."""
    found = _RANGE_IN_NAME.search(name) if name.endswith((")", "]")) else None
    try:
        return parse_range(found[1] or found[6]) if found else ()
    except CasekinError:
        return ()


def _amount(text: str) -> float:
    number = parse_number(text)
    return number.value(".") if number else math.nan
