"""Which features are summaries of one measure, such as its lowest, highest and latest value."""

import re
from collections import Counter

from casekin.cases.derived.course import Course
from casekin.cases.schema import Column, Schema

_STATE = "(min|max)(imum)?|lowest|highest|mean|avg|median|first|last|latest|sd|std|trend|slope"
_CHARTING = "count|n|nobs|measured"
_SUMMARY = f"(?P<summary>{_STATE}|{_CHARTING})"
_SPELLINGS = (f"(?P<measure>.+?)[ _.]+{_SUMMARY}", f"{_SUMMARY}[ _.]+(?P<measure>.+)")


def measures_of(schema: Schema) -> dict[str, str]:
    """The measure behind each feature; a feature that stands alone is its own."""
    return {name: measure for name, (measure, _) in _summaries(schema).items()}


def charting_habits(schema: Schema) -> set[str]:
    """The features that say how often or when a measure was recorded, and not what was found."""
    return {name for name, (_, charting) in _summaries(schema).items() if charting}


def _summaries(schema: Schema) -> dict[str, tuple[str, bool]]:
    """In a plain table, names such as ``lactate_max`` count if three have the same measure."""
    spelled = {column.name: _spelled(column) for column in schema.features}
    sizes = Counter(measure for measure, _ in spelled.values())
    return {
        column.name: (
            spelled[column.name]
            if isinstance(column.derivation, Course) or sizes[spelled[column.name][0]] > 2
            else (column.name, False)
        )
        for column in schema.features
    }


def _spelled(column: Column) -> tuple[str, bool]:
    if isinstance(column.derivation, Course):
        return column.derivation.measure.column, column.is_charting
    if column.kind == "number" and not column.encoded:
        for spelling in _SPELLINGS:
            if found := re.fullmatch(spelling, column.name, re.IGNORECASE):
                return found["measure"], found["summary"].lower() in _CHARTING.split("|")
    return column.name, False
