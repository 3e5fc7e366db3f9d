"""Keeping only the rows that meet some conditions.

A column's entries are plain values, which are looked for in the cells before anything is read, or
conditions such as ``is >= 70``, which are judged on the values as they were read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.cells import Cells, natural_order, read_category, read_levels
from casekin.cases.conditions import SIGNS, Condition, as_compared, beyond_limits, meeting
from casekin.cases.schema import Column, Schema
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.protocol.finder import Finder
from casekin.reading.queries import typed_frame
from casekin.tables.table import Declared, Table
from casekin.tables.text import counted, quoted

Only = tuple[tuple[str, tuple[str, ...]], ...]
Entries = dict[str, Sequence[str]]


def divided(only: Mapping[str, Sequence[str]]) -> tuple[Entries, Entries]:
    """The columns with plain values, and those that have to be read first."""
    later = {n: own for n, own in only.items() if any(e.endswith("*") or _stated(e) for e in own)}
    return {name: own for name, own in only.items() if name not in later}, later


def cases_meeting(cases: CaseBase, later: Entries) -> tuple[CaseBase, list[Notice]]:
    """Those that meet the conditions, which their schema then holds for later cases."""
    schema, found = cases.schema, []
    for name, entries in Finder(cases.name, schema.by_name).keyed(later).items():
        column = as_compared(schema, name)
        if tuple(entries) == dict(schema.only).get(name):
            continue
        if column.derivation and not column.derivation.sources:
            raise CasekinError(
                f'"{name}" is made from records, so it can\'t decide which rows are cases. '
                "Describe that group, or require it of the similar cases.",
                Remedy("only"),
            )
        found += [_for_later(column, Condition.on(column, *one)) for one in _signed(entries)]
    if not found:
        return cases, []
    more: dict[str, tuple[str, ...]] = {}
    for one in found:
        entries = [f"is {one.sign} {value}" for value in one.values]
        more[one.column] = (*more.get(one.column, ()), *entries)
    rows, note = _kept(meeting(cases, found)[0], cases.name, tuple(more.items()))
    cases = replace(cases, schema=replace(schema, only=tuple((dict(schema.only) | more).items())))
    return cases.take(rows).without_unused_levels(), [note]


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


def rows_with(table: Table, only: Only, schema: Schema | None = None) -> tuple[Ints, Notice]:
    """The rows that meet every condition, and their count read back."""
    kept = np.ones(len(table), dtype=bool)
    for name, values in only:
        kept &= _has(table, name, values, schema)
    return _kept(kept, table.name, only)


def _kept(kept: Bools, source: str, only: Only) -> tuple[Ints, Notice]:
    said = conditions(only)
    if not kept.any():
        raise CasekinError(f"{source} has no row in which {said}.", Remedy("only"))
    text = f"Kept {kept.sum():,} of {counted(len(kept), 'row')}: those in which {said}."
    return np.flatnonzero(kept), Notice("rows-kept", text, Remedy("only"))


def conditions(only: Only) -> str:
    return " and ".join(
        f'"{name}" {SIGNS[sign]} {" or ".join(values)}'
        for name, entries in only
        for sign, values in _signed(entries)
    )


def kept_rows(schema: Schema, table: Table) -> Table:
    """A table of further cases without the rows that the cohort's own file would have lost."""
    only = tuple(
        (name, entries)
        for name, entries in schema.only
        if name in table.columns or (name in schema.by_name and _has_sources(schema, name, table))
    )
    if not only:
        return table
    rows, note = rows_with(table, only, schema)
    return table if len(rows) == len(table) else table.take(rows).noting(note)


def _has_sources(schema: Schema, name: str, table: Table) -> bool:
    return any(source in table.columns for source in schema.sources_of(name))


def _stated(entry: str) -> tuple[str, str] | None:
    """The sign and the value of an entry such as ``is >= 70``."""
    word, sign, value = [*entry.split(" ", 2), "", ""][:3]
    return (sign, value) if word == "is" and sign in SIGNS else None


def _signed(entries: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """A column's conditions. A row needs any one of the values that come with ``=``."""
    pairs = [_stated(entry) or ("=", entry) for entry in entries]
    equal = tuple(value for sign, value in pairs if sign == "=")
    return [("=", equal)] * bool(equal) + [(sign, (value,)) for sign, value in pairs if sign != "="]


def _for_later(column: Column, condition: Condition) -> Condition:
    """A scale's levels are named, as the order of those that are left out will not be kept."""
    if not column.ordered or condition.sign in ("=", "!="):
        return condition
    levels = pd.Series(pd.Categorical(column.categories))
    return Condition(column.name, "=", tuple(levels[condition.holds(column, levels)]))


def _meets(schema: Schema, table: Table, name: str, entries: Sequence[str]) -> Bools:
    column, cells = as_compared(schema, name), typed_frame(schema, table, storing=True)[0][name]
    if column.kind == "number" and name in table.columns:
        typed = Cells(table.columns[name])
        cells = beyond_limits(cells, np.array(typed.texts)[typed.places])
    each = [Condition(name, *one).holds(column, cells) for one in _signed(entries)]
    return np.asarray(np.all(each, axis=0))


def _as_category(table: Table, name: str) -> Column:
    codes = table.declared.get(name, Declared()).codes
    labels = dict(codes)
    texts = {labels.get(text, text) for text in Cells(table.columns[name]).texts if text}
    return Column(name, "category", categories=tuple(sorted(texts, key=natural_order)), codes=codes)


def _has(table: Table, name: str, values: tuple[str, ...], schema: Schema | None) -> Bools:
    if schema and any(map(_stated, values)):
        return _meets(schema, table, name, values)
    cells, own = Cells(table.columns[name]), _as_category(table, name)
    stored = schema.by_name[name] if schema else own
    wanted = Column(name, "category", categories=values)
    read = {text: read_category(stored, read_category(own, text)) for text in cells.counts}
    rows = cells.rows_of(t for t, level in read.items() if read_category(wanted, level) in values)
    return np.isin(np.arange(len(table)), rows)
