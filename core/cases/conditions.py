"""A condition on one column, such as ``age>=70`` or ``diag=250.1*``.

The same conditions choose a group to describe, the rows to keep, and the cases that must match.
"""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.cases.cells import read_category, read_date, read_levels, read_number
from casekin.cases.codes.coding import NONE
from casekin.cases.dates import parse_day_or_period
from casekin.cases.schema import Column, Schema
from casekin.cases.values import parse_number
from casekin.errors import CasekinError
from casekin.tables.text import as_text, fold, fold_name, quoted

SIGNS = {
    "=": "is",
    "!=": "is not",
    ">=": "is at least",
    ">": "is above",
    "<=": "is at most",
    "<": "is below",
}
_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SIGN = re.compile(r"!=|<=|>=|==|[=<>≤≥≠]")
_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="}


@dataclass(frozen=True)
class Condition:
    """A blank meets no condition, not even one with ``!=``."""

    column: str
    sign: str
    values: tuple[str, ...]
    """Any of them, for ``=``. One that ends in ``*`` stands for a family of codes."""

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{','.join(self.values)}"

    @classmethod
    def on(cls, column: Column, sign: str, entries: Sequence[str]) -> "Condition":
        """From values as they were typed. Those that the column cannot have are refused."""
        if column.packed:
            raise CasekinError(f'"{column.name}" is encoded, so no condition can be put on it.')
        values = _values(column, sign, entries)
        condition = cls(column.name, sign, values)
        if not values or any("*" in value[:-1] or value == "*" for value in values):
            raise CasekinError(
                f'"{condition}" needs a value, or the start of a code and a star, as in 250.1*.'
            )
        if sign in _ORDERS:
            if len(values) > 1:
                raise CasekinError(f'"{condition}" takes one value, and not several.')
            _position(column, values[0])
        elif coding := column.coding:
            for value in values:
                whole = coding.system and value[-1] != "*" and coding.code_of(value) != NONE
                if whole and not coding.knows(value):
                    raise CasekinError(
                        f'"{value}" is no code of "{column.name}". Write a code, or its start and '
                        f"a star, as in {column.name}=250.1*."
                    )
        elif column.kind != "text":
            for value in (value for value in values if not _is_family(column, value)):
                _level(column, value) if column.kind == "category" else _position(column, value)
        return condition

    def told(self, schema: Schema, briefly: bool = False) -> str:
        """Such as "age is at least 70", or ``briefly`` "age at least 70"."""
        column = schema.by_name[self.column]
        values = " or ".join(map(column.level_name, self.values))
        sign = SIGNS[self.sign].removeprefix("is" * briefly).strip()
        return " ".join(filter(None, (column.title, sign, values)))

    def holds(self, column: Column, cells: pd.Series) -> Bools:
        """``cells`` are typed as ``column`` says."""
        if self.sign in _ORDERS:
            limit = _position(column, self.values[0])
            return np.asarray(_ORDERS[self.sign](_positions(column, cells), limit), bool)
        found = np.any([_is(column, cells, value) for value in self.values], axis=0)
        return cells.notna().to_numpy() & (found == (self.sign == "="))


def as_compared(schema: Schema, name: str) -> Column:
    """A column as conditions see it: one such as ``diag_1`` holds codes, as its set does."""
    column = schema.by_name[name]
    whole = next((one for one in schema.coded if name in schema.sources_of(one.name)), None)
    return replace(column, kind="text", coding=whole.coding) if whole else column


def split_condition(text: str) -> list[tuple[str, str, str]]:
    """Each way to read it as a column, a sign and a value, since names may hold signs too."""
    return [
        (text[: at.start()].strip(), _SPELLINGS.get(at[0], at[0]), text[at.end() :].strip())
        for at in _SIGN.finditer(text)
    ]


def parse_condition(schema: Schema, text: str) -> Condition:
    readings = split_condition(text)
    for name, sign, value in readings:
        exact = schema.by_name.get(name)
        found = (exact,) if exact else schema.aliases.get(fold_name(name), ())
        if len(found) > 1:
            names = quoted([column.name for column in found])
            raise CasekinError(f'In "{text}", "{name}" could be {names}. Give the name in full.')
        if found:
            return Condition.on(as_compared(schema, found[0].name), sign, [value])
    if not readings:
        raise CasekinError(
            f'"{text}" is no condition. Write a column, one of {" ".join(SIGNS)} and a value, as '
            "in 'age>=70'. A shell needs the quotes."
        )
    raise CasekinError(
        f'The condition "{text}" names no column. The columns are {quoted(schema.by_name, 20)}.'
    )


def parse_conditions(schema: Schema, texts: str | Iterable[str] | None) -> tuple[Condition, ...]:
    texts = [texts] if isinstance(texts, str) else texts or ()
    return tuple(dict.fromkeys(parse_condition(schema, str(text)) for text in texts))


def meeting(cases: CaseBase, conditions: Iterable[Condition]) -> tuple[Bools, Bools]:
    """The cases that meet every condition, and those that fail one. A blank does neither."""
    meets, fails = np.ones(len(cases), bool), np.zeros(len(cases), bool)
    for condition in conditions:
        column, cells = as_compared(cases.schema, condition.column), cases.frame[condition.column]
        if column.kind == "number" and (marks := cases.marks.get(column.name)):
            cells = beyond_limits(cells, [marks.get(case, "") for case in cases.ids])
        holds = condition.holds(column, cells)
        meets, fails = meets & holds, fails | (~holds & cells.notna().to_numpy())
    return meets, fails


def beyond_limits(numbers: pd.Series, typed: Iterable[str]) -> pd.Series:
    """A cell that was typed as ``<5`` is stored as 5, and yet it is below 5."""
    sides = np.array([{"<": -1, ">": 1}.get(text[:1], 0) * (text[1:2] != "=") for text in typed])
    values = numbers.to_numpy(float)
    return pd.Series(np.nextafter(values, values + sides))


def _values(column: Column, sign: str, entries: Sequence[str]) -> tuple[str, ...]:
    """Commas separate values, unless they are part of one."""
    entries = [entry.strip() for entry in entries if entry.strip()]
    if column.kind == "category" and sign not in _ORDERS:
        return read_levels(column, entries)
    whole = sign in _ORDERS or column.kind == "date"
    if column.coding and column.coding.hierarchy:
        whole = whole or all(column.coding.knows(entry.removesuffix("*")) for entry in entries)
    if whole or (column.decimal == "," and all(map(parse_number, entries))):
        return tuple(entries)
    return tuple(filter(None, (part.strip() for entry in entries for part in entry.split(","))))


def _is_family(column: Column, value: str) -> bool:
    return value.endswith("*") and value not in column.categories


def _is(column: Column, cells: pd.Series, value: str) -> Bools:
    family = _is_family(column, value)
    if column.kind in ("number", "date") and not family:
        return np.asarray(_positions(column, cells) == _position(column, value))
    if column.kind == "category" and not family:
        # A later table may spell a level otherwise, though the cohort has no case of it.
        wanted_level = replace(column, categories=(*column.categories, value))
        levels = [
            level for level in cells.cat.categories if read_category(wanted_level, level) == value
        ]
        return cells.isin(levels).to_numpy(bool)
    wanted = fold(value.removesuffix("*"))

    def has(cell: str) -> bool:
        if coding := column.coding:
            return any(coding.is_in(code, value) for code in coding.read(cell).present)
        items = map(fold, [cell, column.level_name(cell), *re.split(r"[;|\n]", cell)])
        return any(item.startswith(wanted) if family else item == wanted for item in items)

    places, distinct = pd.factorize(cells)
    return np.array([*(has(as_text(cell)) for cell in distinct), False])[places]


def _level(column: Column, value: str) -> str:
    if (level := read_category(column, value)) not in column.categories:
        levels = quoted([column.level_name(one) for one in column.categories], 10)
        raise CasekinError(f'No case has "{value}" in "{column.name}". Choose among {levels}.')
    return level


def _is_numbered(column: Column) -> bool:
    numbers = map(parse_number, column.categories)
    return bool(column.categories) and all(n and not (n.bounded or n.unit) for n in numbers)


def _position(column: Column, value: str) -> Any:
    """Where a typed value lies on the column's scale."""
    if column.kind == "date":
        date = parse_day_or_period(value)
        day, remark = read_date(column, date)
        if remark:
            raise CasekinError(
                f'"{value}" names no one day for "{column.name}". Write it as in 2020-01-31.'
            )
        return pd.Timestamp(day)
    if column.kind == "number" or _is_numbered(column):
        plain = replace(column, missing=(), decimal=column.decimal if "," in value else ".")
        parsed = parse_number(value)
        number = read_number(plain, value, parsed)[0]
        if np.isnan(number) or (parsed and parsed.bounded):
            unit = f" in {column.implied_unit}" if column.implied_unit else " with no unit"
            raise CasekinError(
                f'"{column.name}" can\'t be compared with "{value}". Write one of '
                f"{' '.join(SIGNS)} and a number{unit}."
            )
        return number
    if column.ordered:
        return column.categories.index(_level(column, value))
    raise CasekinError(
        f'The values of "{column.name}" have no order. Name those that you want, as in '
        f"{column.name}={','.join(column.categories[:2]) or 'A,B'}."
    )


def _positions(column: Column, cells: pd.Series) -> Any:
    if column.kind == "date":
        return cells.dt.normalize()
    if column.kind == "number":
        return cells.to_numpy(float)
    numbered = _is_numbered(column)
    levels = [
        one
        for one in cells.cat.categories
        if one in column.categories or (numbered and parse_number(one))
    ]
    known = {level: _position(column, level) for level in levels}
    return cells.astype(object).map(known).to_numpy(float)
