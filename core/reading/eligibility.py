"""Who is a case, by conditions on the values as they were read: in the cohort, and later on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.cases.cells import Cells
from casekin.cases.conditions import Condition, as_compared, beyond_limits, meeting
from casekin.cases.schema import Column, Schema
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.protocol.finder import Finder
from casekin.reading.queries import typed_frame
from casekin.reading.subset import Entries, divided, has_values, kept_among, signed
from casekin.tables.table import Table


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
        found += [_for_later(column, Condition.on(column, *one)) for one in signed(entries)]
    if not found:
        return cases, []
    more: dict[str, tuple[str, ...]] = {}
    for one in found:
        words = [f"is {one.sign} {value}" for value in one.values]
        more[one.column] = (*more.get(one.column, ()), *words)
    rows, note = kept_among(meeting(cases, found)[0], cases.name, tuple(more.items()))
    cases = replace(cases, schema=replace(schema, only=tuple((dict(schema.only) | more).items())))
    return _with_whole_scales(cases.take(rows)), [note]


def kept_rows(schema: Schema, table: Table) -> Table:
    """A table of further cases without the rows that the cohort's own file would have lost."""
    only = tuple(
        (name, entries)
        for name, entries in schema.only
        if name in table.columns or (name in schema.by_name and _has_sources(schema, name, table))
    )
    if not only:
        return table
    later = divided(dict(only))[1]
    each = [
        _meets(schema, table, name, own) if name in later else has_values(table, name, own, schema)
        for name, own in only
    ]
    rows, note = kept_among(np.all(each, axis=0), table.name, only)
    return table if len(rows) == len(table) else table.take(rows).noting(note)


def _with_whole_scales(cases: CaseBase) -> CaseBase:
    """Without the categories that nobody has. A scale stays whole, as its protocol must read it."""
    scales = {c.name: c for c in cases.schema.columns if c.ordered and c.role != "outcome"}
    pruned = cases.without_unused_levels()
    columns = tuple(scales.get(column.name, column) for column in pruned.schema.columns)
    frame = pruned.frame.assign(
        **{name: cases.frame[name] for name in scales if name in pruned.frame}
    )
    return replace(pruned, frame=frame, schema=replace(pruned.schema, columns=columns))


def _has_sources(schema: Schema, name: str, table: Table) -> bool:
    return any(source in table.columns for source in schema.sources_of(name))


def _for_later(column: Column, condition: Condition) -> Condition:
    """A scale's levels are named, as an erasure drops the order of those that nobody has."""
    if not column.ordered or condition.sign in ("=", "!="):
        return condition
    levels = pd.Series(pd.Categorical(column.categories))
    return Condition(column.name, "=", tuple(levels[condition.holds(column, levels)]))


def _meets(schema: Schema, table: Table, name: str, entries: Sequence[str]) -> Bools:
    column, cells = as_compared(schema, name), typed_frame(schema, table, storing=True)[0][name]
    if column.kind == "number" and name in table.columns:
        typed = Cells(table.columns[name])
        cells = beyond_limits(cells, np.array(typed.texts)[typed.places])
    each = [Condition(name, *one).holds(column, cells) for one in signed(entries)]
    return np.asarray(np.all(each, axis=0))
