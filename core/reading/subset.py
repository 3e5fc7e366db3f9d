"""Keeping only the rows that meet some conditions.

A column's entries are plain values, which are looked for in the cells before anything is read, or
conditions such as ``is >= 70``, which are judged on the values as they were read.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from casekin.arrays import Bools, Ints
from casekin.cases.cells import Cells, natural_order, read_category, read_levels
from casekin.cases.conditions import SIGNS
from casekin.cases.schema import Column, Schema
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy, rows_left_out
from casekin.tables.table import Declared, Table
from casekin.tables.text import counted, quoted

Only = tuple[tuple[str, tuple[str, ...]], ...]
Entries = dict[str, tuple[str, ...]]


def divided(only: Mapping[str, tuple[str, ...]]) -> tuple[Entries, Entries]:
    """The columns with plain values, and those that have to be read first."""
    later = {n: own for n, own in only.items() if any(e.endswith("*") or _stated(e) for e in own)}
    return {name: own for name, own in only.items() if name not in later}, later


def chosen_values(table: Table, entries: Mapping[str, Sequence[str]]) -> Only:
    """``Schema.only`` from the user's entries by column. Every value must occur."""
    only = []
    for name, given in entries.items():
        column = _as_category(table, name)
        values = read_levels(column, given)
        if absent := [value for value in values or ("",) if value not in column.categories]:
            raise CasekinError(
                f'In {table.name}, no row has {quoted(absent)} in "{name}". '
                f"Keep some of {quoted(column.categories, 10)}.",
                Remedy("only"),
            )
        only.append((name, values))
    return tuple(only)


def rows_with(table: Table, only: Only) -> tuple[Ints, Notice]:
    """The rows that meet every condition, and their count read back."""
    kept = np.ones(len(table), dtype=bool)
    for name, values in only:
        kept &= has_values(table, name, values, None)
    return kept_among(kept, table.name, only)


def kept_among(kept: Bools, source: str, only: Only) -> tuple[Ints, Notice]:
    said = conditions(only)
    if not kept.any():
        raise CasekinError(f"{source} has no row in which {said}.", Remedy("only"))
    text = f"Kept {kept.sum():,} of {counted(len(kept), 'row')}"
    return np.flatnonzero(kept), rows_left_out(
        "rows-kept", text, f"those in which {said}", Remedy("only", "COL=A,B")
    )


def conditions(only: Only) -> str:
    return " and ".join(
        f'"{name}" {SIGNS[sign]} {" or ".join(values)}'
        for name, entries in only
        for sign, values in signed(entries)
    )


def _stated(entry: str) -> tuple[str, str] | None:
    """The sign and the value of an entry such as ``is >= 70``."""
    word, sign, value = [*entry.split(" ", 2), "", ""][:3]
    return (sign, value) if word == "is" and sign in SIGNS else None


def signed(entries: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """A column's conditions. A row needs any one of the values that come with ``=``."""
    pairs = [_stated(entry) or ("=", entry) for entry in entries]
    equal = tuple(value for sign, value in pairs if sign == "=")
    return [("=", equal)] * bool(equal) + [(sign, (value,)) for sign, value in pairs if sign != "="]


def _as_category(table: Table, name: str) -> Column:
    codes = table.declared.get(name, Declared()).codes
    labels = dict(codes)
    texts = {labels.get(text, text) for text in Cells(table.columns[name]).texts if text}
    return Column(name, "category", categories=tuple(sorted(texts, key=natural_order)), codes=codes)


def has_values(table: Table, name: str, values: tuple[str, ...], schema: Schema | None) -> Bools:
    cells, own = Cells(table.columns[name]), _as_category(table, name)
    stored = schema.by_name[name] if schema else own
    wanted = Column(name, "category", categories=values)
    read = {text: read_category(stored, read_category(own, text)) for text in cells.counts}
    rows = cells.rows_of(t for t, level in read.items() if read_category(wanted, level) in values)
    return np.isin(np.arange(len(table)), rows)
