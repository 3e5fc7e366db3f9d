"""New patients and further cases, read with the cohort's choices and never guessed afresh."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from casekin.arrays import Array
from casekin.cases.casebase import CaseBase
from casekin.cases.cells import (
    Cells,
    frame_of,
    is_blank,
    read_category,
    read_cells,
    read_date,
    read_number,
    time_between,
)
from casekin.cases.identity import checked_ids, id_rank
from casekin.cases.joining import join, stem
from casekin.cases.schema import Column, Schema
from casekin.cases.values import Number, parse_date, parse_number
from casekin.errors import CasekinError
from casekin.tables.reading import Sources, read_tables
from casekin.tables.table import Layout, Table, unnamed
from casekin.tables.text import as_text, fold_name, quoted, tidy

Value = float | str | pd.Timestamp


@dataclass(frozen=True)
class Patient:
    """One patient. ``values`` is by the cohort's column names, with blanks left out."""

    id: str
    values: dict[str, Value]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Patients:
    """Several patients. ``frame`` has every column of the cohort, typed alike."""

    ids: Array
    frame: pd.DataFrame
    warnings: tuple[tuple[str, ...], ...]

    def __len__(self) -> int:
        return len(self.ids)

    def patient(self, row: int) -> Patient:
        cells = self.frame.iloc[row].dropna().to_dict()
        return Patient(self.ids[row], cells, self.warnings[row])


def read_patient(schema: Schema, fields: Mapping[Any, Any]) -> Patient:
    """A field that the cohort lacks, or a value that can't be read, is left out with a warning."""
    known = schema.by_name
    values: dict[str, Value] = {}
    warnings, unknown = [], []
    patient_id = "new-1"
    for name, given in fields.items():
        column = known.get(name)
        if column is None:
            column = _column_for(schema, as_text(name))
            if column is None or column.name in values or column.name in fields:
                if id_rank(as_text(name)) in (0, 1, 2):
                    patient_id = as_text(given) or patient_id
                else:
                    unknown.append(as_text(name))
                continue
        plain = type(given) is float or type(given) is int
        if plain and column.kind == "number" and not column.missing and abs(given) < 1e300:
            values[column.name] = float(given)
            continue
        text = tidy(as_text(given))
        if is_blank(column, text):
            continue
        value, remark = _read_value(column, text, typed=isinstance(given, str))
        if value is not None:
            values[column.name] = value
        if remark and _is_used(schema, column):
            warnings.append(_warning(column, text, remark))
        if column.role == "id":
            patient_id = text

    for column in schema.spans:
        if column.name not in values and all(date in values for date in column.span):
            values[column.name] = time_between(column, *(values[date] for date in column.span))
    return Patient(patient_id, values, (*_unknown_fields(schema, unknown), *warnings))


def read_patients(schema: Schema, source: Sources) -> Patients:
    """One patient for each row. Several files are joined on the id."""
    table, general = _matched_table(schema, source)
    frame, remarks = _typed(schema, table, every_column=False)
    ids = np.array([f"new-{row + 1}" for row in range(len(table))], dtype=object)
    if name := _id_column(schema, table):
        cells = Cells(table.columns[name])
        typed = np.array(cells.texts, dtype=object)[cells.places]
        ids = np.where(typed == "", ids, typed)
    warnings = tuple((*general, *remarks.get(row, ())) for row in range(len(table)))
    return Patients(ids, frame, warnings)


def read_further_cases(schema: Schema, source: Sources) -> CaseBase:
    """More cases for a cohort, with outcomes and ids.

    A category that the cohort lacks comes after those it has. If the file has no ids, they are
    row numbers, and the result's ``has_ids`` is false.
    """
    table, general = _matched_table(schema, source)
    frame, remarks = _typed(schema, table, every_column=True)
    id_name = schema.with_role("id")
    has_ids = id_name in table.columns
    numbers = np.array([str(row + 1) for row in range(len(table))], dtype=object)
    ids = checked_ids(table, id_name) if id_name and has_ids else numbers

    columns = []
    for column in schema.columns:
        if column.kind == "category":
            column = replace(column, categories=tuple(frame[column.name].cat.categories))
        columns.append(
            replace(column, role="shown") if column.role == "id" and not has_ids else column
        )
    absent = [
        column.name
        for column in schema.columns
        if column.name not in table.columns and column.role != "shown" and not column.span
    ]
    warnings = list(general)
    if absent:
        warnings.append(f"{table.name} lacks {quoted(absent)}, left blank for its cases.")
    cells = [f"{table.name}, row {table.rows[row]}: {w}" for row in remarks for w in remarks[row]]
    warnings += cells[:10] + [f"{len(cells) - 10:,} more cells are like these."] * (len(cells) > 10)
    return CaseBase(frame, Schema(tuple(columns), schema.outcome), ids, table.name, tuple(warnings))


def _read_value(column: Column, text: str, typed: bool) -> tuple[Value | None, str]:
    if column.kind == "category":
        return read_category(column, text), ""
    if column.kind == "text":
        return text, ""
    if column.kind == "date":
        date, remark = read_date(column, parse_date(text))
        return date and pd.Timestamp(date), remark
    number = parse_number(text)
    column = column if typed or column.decimal == "." else replace(column, decimal=".")
    value, remark = read_number(column, text, number)
    return None if math.isnan(value) else value, remark or _thousands(column, number)


def _thousands(column: Column, number: Number | None) -> str:
    """One cell can't show what its mark means, so reading it as thousands is worth a word."""
    if number and number.ambiguous:
        value = number.value(column.decimal)
        if abs(value) >= 1000:
            return f"was read as {value:g}, in the way of the stored cases"
    return ""


def _is_used(schema: Schema, column: Column) -> bool:
    return column.role == "feature" or any(column.name in span.span for span in schema.spans)


def _warning(column: Column, text: str, remark: str) -> str:
    return f'{quoted([text])} in "{column.name}" {remark}.'


def _column_for(schema: Schema, name: str, view: str | None = None) -> Column | None:
    if name in schema.by_name:
        return schema.by_name[name]
    found = schema.aliases.get(fold_name(tidy(name)), ())
    if len(found) > 1:
        found = tuple(column for column in found if column.view == view)
    return found[0] if len(found) == 1 else None


def _unknown_fields(schema: Schema, names: Iterable[str]) -> list[str]:
    warnings, unknown = [], []
    for name in names:
        meant = [column.name for column in schema.aliases.get(fold_name(tidy(name)), ())]
        if len(meant) > 1:
            warnings.append(f'"{name}" could be {quoted(meant)}, so it was not used.')
        elif meant:
            warnings.append(f'"{meant[0]}" was given twice, so "{name}" was not used.')
        else:
            unknown.append(name)
    if unknown:
        warnings.append(f"Not used, as the stored cases have no such column: {quoted(unknown)}.")
    return warnings[-10:]


def _matched_table(schema: Schema, source: Sources) -> tuple[Table, tuple[str, ...]]:
    """The rows under the cohort's column names, and the warnings that hold for all of them."""
    is_frame = isinstance(source, pd.DataFrame)
    layout = Layout(expected=frozenset(() if is_frame else schema.aliases))
    tables = [_renamed(schema, table) for table in read_tables(source, layout)]
    id_name = schema.with_role("id")
    table = join(tables, id_name if any(id_name in t.columns for t in tables) else None)
    if not any(_is_used(schema, schema.by_name[n]) for n in table.columns if n in schema.by_name):
        raise CasekinError(
            f"{table.name} has none of the columns that cases are matched on. Put a row of names "
            f"above the values, such as {quoted(column.name for column in schema.features)}."
        )
    own_id = _id_column(schema, table)
    unknown = [name for name in table.columns if name not in schema.by_name and name != own_id]
    return table, (*(note.text for note in table.notes), *_unknown_fields(schema, unknown))


def _renamed(schema: Schema, table: Table) -> Table:
    names = list(table.columns)
    if all(name in schema.by_name for name in names) and unnamed(1) not in names:
        return table
    if names == [unnamed(place) for place in range(len(names))]:
        return _by_place(schema, table)
    # A bare name that two views share belongs to the view that the file is about.
    votes = Counter(c.view for name in names for c in schema.aliases.get(fold_name(name), ()))
    scores = {view: (count, view in stem(table.name)) for view, count in votes.items()}
    best = [view for view, score in scores.items() if score == max(scores.values())]
    columns = {}
    for name, cells in table.columns.items():
        column = _column_for(schema, name, best[0] if len(best) == 1 else None)
        free = column and column.name not in columns and column.name not in table.columns
        columns[column.name if column and free else name] = cells
    return replace(table, columns=columns, declared={})


def _by_place(schema: Schema, table: Table) -> Table:
    """Rows with no names above them must have all of the cohort's columns, or all its features."""
    stored = [column for column in schema.columns if not column.span]
    for columns in (stored, [c for c in stored if c.role != "outcome"], schema.features):
        if len(columns) == len(table.columns):
            names = [column.name for column in columns]
            return replace(table, columns=dict(zip(names, table.columns.values(), strict=True)))
    raise CasekinError(
        f"{table.name} has {len(table.columns)} values a row and no column names, while the stored "
        f"cases have {len(stored)} columns. Put the row of names above the values."
    )


def _id_column(schema: Schema, table: Table) -> str | None:
    name = schema.with_role("id")
    if name in table.columns:
        return name
    strangers = (name for name in table.columns if name not in schema.by_name)
    return next((name for name in strangers if id_rank(name) in (0, 1, 2)), None)


def _typed(
    schema: Schema, table: Table, every_column: bool
) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    nothing = Cells(pa.nulls(len(table), pa.string()))
    values = {}
    warnings: dict[int, list[str]] = {}
    for column in schema.columns:
        cells = Cells(table.columns[column.name]) if column.name in table.columns else nothing
        typed = read_cells(column, cells)
        values[column.name] = typed.values
        remarks = dict(typed.remarks)
        if (
            column.kind == "number"
            and cells.is_text
            and (cells.plain is None or column.decimal != ".")
        ):
            grouped = {text: _thousands(column, n) for text, n in cells.numbers.items()}
            remarks = {text: remark for text, remark in grouped.items() if remark} | remarks
        if remarks and (every_column or _is_used(schema, column)):
            for row in cells.rows_of(remarks).tolist():
                text = cells.texts[cells.places[row]]
                warnings.setdefault(row, []).append(_warning(column, text, remarks[text]))
    for column in schema.spans:
        counted = time_between(column, *(values[date] for date in column.span))
        values[column.name] = np.where(np.isnan(values[column.name]), counted, values[column.name])
    return frame_of(schema.columns, values, len(table)), warnings
