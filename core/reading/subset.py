"""Keeping only the rows that have certain values."""

from collections.abc import Mapping, Sequence

import numpy as np

from casekin.arrays import Bools, Ints
from casekin.cases.cells import Cells, natural_order, read_category, read_levels
from casekin.cases.schema import Column, Schema
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.tables.table import Declared, Table
from casekin.tables.text import counted, quoted

Only = tuple[tuple[str, tuple[str, ...]], ...]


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
    said = conditions(only)
    if not kept.any():
        raise CasekinError(f"{table.name} has no row in which {said}.", Remedy("only"))
    text = f"Kept {kept.sum():,} of {counted(len(table), 'row')}: those in which {said}."
    return np.flatnonzero(kept), Notice("rows-kept", text, Remedy("only"))


def conditions(only: Only) -> str:
    return " and ".join(f'"{name}" is {" or ".join(values)}' for name, values in only)


def kept_rows(schema: Schema, table: Table) -> Table:
    """A table of further cases without the rows that the cohort's own file would have lost."""
    only = tuple(condition for condition in schema.only if condition[0] in table.columns)
    if not only:
        return table
    rows, note = rows_with(table, only, schema)
    return table if len(rows) == len(table) else table.take(rows).noting(note)


def _as_category(table: Table, name: str) -> Column:
    codes = table.declared.get(name, Declared()).codes
    labels = dict(codes)
    texts = {labels.get(text, text) for text in Cells(table.columns[name]).texts if text}
    return Column(name, "category", categories=tuple(sorted(texts, key=natural_order)), codes=codes)


def _has(table: Table, name: str, values: tuple[str, ...], schema: Schema | None) -> Bools:
    cells, own = Cells(table.columns[name]), _as_category(table, name)
    stored = schema.by_name[name] if schema else own
    wanted = Column(name, "category", categories=values)
    read = {text: read_category(stored, read_category(own, text)) for text in cells.counts}
    rows = cells.rows_of(t for t, level in read.items() if read_category(wanted, level) in values)
    return np.isin(np.arange(len(table)), rows)
