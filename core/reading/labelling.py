"""The user's names for columns, levels and the event, and normal ranges. No value changes."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from casekin.cases.casebase import CaseBase
from casekin.cases.cells import read_category
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.schema import Column
from casekin.cases.values import parse_number, spelling_key
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.reading.also import with_words
from casekin.reading.choices import Choices, Finder
from casekin.tables.text import as_text, fold_name, quoted, tidy

_AMOUNT = r"-?\d+(?:[.,]\d+)?"
_RANGE = rf"(?:({_AMOUNT}) ?(?:\.\.|[-–]|to) ?({_AMOUNT})|([<>≤≥])=? ?({_AMOUNT}))"
# A range in a name is the normal one only if it says so or has a unit: "pain (0-10)" is a scale.
_RANGE_IN_NAME = re.compile(
    rf"[(\[](?:[^()\[\]]*\b(?:ref|reference|normal|norm|nr)\b[a-z .:]*({_RANGE})[^()\[\]]*"
    rf"|({_RANGE}) ?[^\W\d]+/\w+)[)\]]",
    re.IGNORECASE,
)


def labelled_cases(cases: CaseBase, choices: Choices, exact: bool = False) -> CaseBase:
    """``cases`` with the same fingerprint, under all that ``Choices.reads_like`` passes over."""
    columns = dict(cases.schema.by_name)
    finder = Finder(cases.name, columns, exact)
    labels = finder.keyed(choices.labels)
    for name, label in labels.items():
        columns[name] = replace(columns[name], label=tidy(label))
    _check_labels(columns, labels)
    for name, levels in finder.keyed(choices.levels).items():
        if not exact or columns[name].kind in ("category", "number"):
            columns[name] = _with_levels(columns[name], levels, exact)
    for name, reference in finder.keyed(choices.references).items():
        if columns[name].kind != "number" and reference and not exact:
            raise CasekinError(f'"{name}" holds no numbers, so it has no normal range.')
        columns[name] = replace(columns[name], reference=reference)
    known = finder.several(choices.known)
    for name in known ^ {column.name for column in columns.values() if column.known}:
        columns[name] = replace(columns[name], known=name in known)

    outcome = cases.schema.outcome
    if isinstance(outcome, TimeOutcome):
        outcome = replace(outcome, name=tidy(choices.event_name))
    elif choices.event_name:
        raise CasekinError("An event's name needs a time-to-event outcome.", Remedy("time"))
    schema = replace(cases.schema, columns=tuple(columns.values()), outcome=outcome)
    schema = with_words(schema, choices)
    source = replace(cases.source, settled=choices.settled)
    return replace(cases, schema=schema, source=source).with_competing(choices.competing)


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


def _check_labels(columns: Mapping[str, Column], labels: Mapping[str, str]) -> None:
    """A patient's fields may go by the labels, so each must mean one column."""
    for name in filter(labels.get, labels):
        own = columns[name]
        for other in columns.values():
            taken = map(fold_name, (other.name, other.label if other.view == own.view else ""))
            if other.name != name and fold_name(own.label) in taken:
                raise CasekinError(
                    f'"{own.label}" already stands for the column "{other.name}". '
                    f'Give "{name}" another label.'
                )


def _with_levels(column: Column, labels: Mapping[str, str], exact: bool) -> Column:
    bare = replace(column, level_labels=())
    given = {read_category(bare, level): tidy(label) for level, label in labels.items()}
    if column.kind == "number":
        given = {spelling_key(level): label for level, label in given.items()}
        absent = [level for level in given if not parse_number(level)]
    else:
        absent = [level for level in given if level not in column.categories]
    if absent and not exact:
        raise CasekinError(
            f'"{column.name}" has no level {quoted(absent)}.'
            + f" Its levels are {quoted(column.categories, 10)}." * bool(column.categories)
        )
    given = {k: label for k, label in given.items() if label not in ("", k) and k not in absent}
    # A typed value may be a level or a label, so no label may read as another level.
    names = [{spelling_key(k), spelling_key(given.get(k, k))} for k in {*column.categories, *given}]
    uses = Counter(name for both in names for name in both)
    for label in given.values():
        if uses[spelling_key(label)] > 1 or (column.kind == "number" and parse_number(label)):
            raise CasekinError(
                f'In "{column.name}", "{label}" would stand for two values. Choose another label.'
            )
    return replace(column, level_labels=tuple(given.items()))
