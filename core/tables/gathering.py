"""Tells the long records among the files from the tables of cases, and puts them together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from casekin.tables.omop import find_export, read_omop
from casekin.tables.records import (
    AsRecords,
    LongRecords,
    attached,
    frame_records,
    large_records,
    looks_like_records,
    records_of,
)
from casekin.tables.table import Layout, Note, Table

Reader = Callable[[Sequence[Any], Layout], list[Table]]


def gather(sources: Sequence[Any], layout: Layout, read: Reader) -> list[Table]:
    """The tables of cases, the first of them with all the records. ``read`` reads plain files."""
    named = [source for source in sources if isinstance(source, AsRecords)]
    others = [source for source in sources if not isinstance(source, AsRecords)]
    tables = _tables(others, layout, read) if others or not named else []
    long = [t for t in tables if not t.records and looks_like_records(t, layout.record_columns)]
    if len(long) == len(tables) and not layout.has_records:
        text = (
            "This looks like long records, with one value a row, but each row was read as a case. "
            "Give a table of cases with it."
        )
        tables, long = [table.noting(Note(text, "records", asks=True)) for table in tables], []
    tables = [table for table in tables if table not in long]
    shared = [name for table in tables for name in table.columns]
    records = [records_of(table, layout.record_columns, shared) for table in long]

    quick = [_read_quickly(one.source, layout, shared) for one in named]
    slow = [one.source for one, found in zip(named, quick, strict=True) if found is None]
    records += [
        replace(found, whole=one.whole)
        for one, found in zip(named, quick, strict=True)
        if found is not None
    ]
    own = Layout(encoding=layout.encoding, all_rows=True)
    for table in _tables(slow, own, read) if slow else ():
        if not table.records:
            records.append(records_of(table, layout.record_columns, shared))
        elif tables:  # FHIR or OMOP beside a table that says who the cases are
            first, *rest = table.records
            records += [replace(first, notes=table.notes), *rest]
        else:
            tables.append(table)
    return attached(tables, records)


def _tables(sources: Sequence[Any], layout: Layout, read: Reader) -> list[Table]:
    export, others = find_export(sources)
    tables = read(others, layout) if others or export is None else []
    return tables if export is None else [*tables, read_omop(export)]


def _read_quickly(source: Any, layout: Layout, shared: Sequence[str]) -> LongRecords | None:
    if isinstance(source, pd.DataFrame):
        return frame_records(source, layout.record_columns, shared)
    return None if layout.encoding else large_records(source, layout.record_columns, shared)
