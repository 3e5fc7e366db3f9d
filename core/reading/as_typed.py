"""The cells as they were typed: those that the cases must keep, and the table that they give."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.cells import Cells, read_cells
from casekin.cases.schema import Column
from casekin.reading.deriving import derive
from casekin.sources.registry import SOURCES
from casekin.tables.frames import read_frame
from casekin.tables.table import Declared, Table
from casekin.tables.text import BLANK_MARKS, as_text

Kept = tuple[Ints, pa.Array]


def typed_otherwise(column: Column, cells: Cells, values: Any, forced: bool) -> Kept | None:
    """The rows and texts of the cells that ``values`` would not give back.

    ``forced`` says that the user made numbers of them, so that 1.50 may have been a code.
    """
    if cells.is_dates and column.kind == "date":
        return None
    plain = column.kind == "number" and not forced and cells.is_plain(column.decimal)
    if not column.missing and (plain or column.kind == "text"):
        return None
    rows: Ints
    if plain:
        assert cells.plain is not None
        rows = np.flatnonzero(np.isnan(values) & ~np.isnan(cells.plain))
    elif column.kind == "category":
        rows = cells.rows_of(others) if (others := _unlisted(column, cells)) else np.arange(0)
    else:
        places, first = np.unique(cells.places, return_index=True)
        read = zip(places.tolist(), pd.Series(values).take(first).tolist(), strict=True)
        rows = cells.rows_of(
            text
            for place, value in read
            if (text := cells.texts[place]) not in BLANK_MARKS
            if text != _written(column, value)
            or (column.kind == "number" and text[-4:-3] in (".", ","))
        )
    return (rows, cells.words.take(cells.places[rows])) if len(rows) else None


def kept_cells(kept: Mapping[str, Kept]) -> pd.DataFrame | None:
    """As ``Provenance.cells``."""
    if not kept:
        return None
    rows, texts = zip(*kept.values(), strict=True)
    columns = np.repeat(np.arange(len(kept)), list(map(len, rows)))
    return pd.DataFrame(
        {
            "column": pd.Categorical.from_codes(columns, pd.Index(list(kept), dtype="str")),
            "row": np.concatenate(rows).astype(float),
            "text": pd.array(pa.concat_arrays(texts), dtype="str"),
        }
    )


def table_as_typed(cases: CaseBase) -> Table:
    """A derived column holds only the values that were given for it, with no sources."""
    frame = cases.frame.copy(deep=False)
    for column in cases.schema.derived:
        frame[column.name] = frame[column.name].where(pd.isna(derive(column, cases.frame)))
    table = read_frame(frame, cases.name)
    columns = dict(table.columns)
    for name, typed in _typed_by_column(cases).items():
        own = cases.schema.by_name.get(name)
        if own and not own.derivation:
            columns[name] = _overlaid(own, frame[name], typed)
    declared = {
        c.name: Declared(
            c.kind,
            label=c.label,
            unit=c.unit,
            view=c.view,
            order=c.categories if c.ordered else (),
            reference=c.reference,
        )
        for c in cases.schema.columns
    }
    table = replace(table, columns=columns, declared=declared, notes=cases.source.file_notes)
    for source in SOURCES:
        table = source.restored(table, cases)
    return table


def _unlisted(column: Column, cells: Cells) -> set[str]:
    return set(cells.texts).difference(column.categories, BLANK_MARKS)


def _written(column: Column, value: Any) -> str:
    text = as_text(value)
    return text.replace(".", column.decimal) if column.kind == "number" else text


def _typed_by_column(cases: CaseBase) -> dict[str, dict[int, str]]:
    typed: dict[str, dict[int, str]] = {}
    if (cells := cases.source.cells) is not None:
        for name, own in cells.groupby("column", observed=True):
            typed[str(name)] = dict(zip(own["row"].astype(int), own["text"], strict=True))
    for name, marks in cases.marks.items():
        rows = pd.Index(cases.ids, dtype=object).get_indexer(pd.Index(list(marks), dtype=object))
        marked = zip(rows.tolist(), marks.values(), strict=True)
        typed.setdefault(name, {}).update((row, text) for row, text in marked if row >= 0)
    return typed


def _overlaid(column: Column, values: pd.Series, typed: Mapping[int, str]) -> pa.Array:
    """A typed text counts only while it reads as the stored value, which may have been updated."""
    texts = [_written(column, value) for value in values.tolist()]
    read = read_cells(column, Cells(pa.array(list(typed.values()), pa.large_string()))).values
    for (row, text), value in zip(typed.items(), pd.Series(read).tolist(), strict=True):
        if _written(column, value) == texts[row]:
            texts[row] = text
    return pa.array([text or None for text in texts], pa.large_string())
