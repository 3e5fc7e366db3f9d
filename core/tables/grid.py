"""From a grid of cells to a table: names on the columns, and only cases in the rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casekin.arrays import Ints
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.frames import concatenated, text_of
from casekin.tables.headers import Header
from casekin.tables.limits import check_size
from casekin.tables.table import Declared, Layout, Note, Table, table_of
from casekin.tables.text import as_text, counted, fold, is_figures, quoted, tidy

_SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average|median|sd|count):?")
_FOOTNOTE = re.compile(r"[*†#`].*|(\S+\s+){2}.*|.*:.*|\(.*\)")
_FOOT_ROWS = 10


def table_from_grid(
    name: str, header: Header, columns: Sequence[pa.Array], layout: Layout
) -> Table:
    """``columns`` hold the rows from ``header.start`` on."""
    names = [*header.names, *[""] * (len(columns) - len(header.names))]
    declared = [*header.declared, *[Declared()] * (len(columns) - len(header.declared))]
    used = [i for i, cells in enumerate(columns) if tidy(names[i]) or not _all_blank(cells)]
    if not header.names and used:  # a column is known by its place, so gaps stay
        used = list(range(len(columns)) if layout.expected else range(used[0], used[-1] + 1))
    table = table_of(
        name,
        [names[i] for i in used],
        [columns[i] for i in used],
        [declared[i] for i in used],
        header.start + 1,
    )
    table = replace(table, notes=header.notes + table.notes)
    table = _without(table, _rows_where(table, lambda name: ""))
    if layout.all_rows:
        return table

    repeats = _rows_where(table, lambda name: name) if len(table.columns) > 1 else np.arange(0)
    if len(repeats):
        text = f"Skipped {counted(len(repeats), 'row')} that repeated the column names."
        table = _without(table, repeats).noting(Note(text, "all-rows"))
    return table if layout.transpose else _without_foot(table)


def transposed(table: Table, skip: int = 0) -> Table:
    """One row for each column. The first column names the new ones; ``skip`` more are left out."""
    first, *rest = table.columns
    cases = rest[skip:]
    if not cases:
        raise CasekinError(
            f"{table.name} has one column, so it can't be turned.", Remedy("transpose")
        )
    check_size(table.name, len(cases), len(table) + 1)
    every = concatenated([table.columns[name] for name in cases])
    starts = np.arange(len(cases)) * len(table)
    names = [as_text(value) for value in table.columns[first].to_pylist()]
    turned = table_of(
        table.name,
        ["sample" if "id" in names else "id", *names],
        [pa.array(cases), *(every.take(starts + row) for row in range(len(table)))],
        [Declared(role="id")],
    )
    text = f"The table was turned: its {len(cases):,} columns are the cases."
    return replace(turned, notes=(*table.notes, Note(text), *turned.notes))


def _all_blank(cells: pa.Array) -> bool:
    return not any(tidy(as_text(value)) for value in cells.unique().to_pylist())


def _rows_where(table: Table, wanted: Callable[[str], str]) -> Ints:
    """The rows in which every cell is the text that ``wanted`` gives for its column's name."""
    rows = np.arange(len(table))
    for name, cells in table.columns.items():
        if not len(rows):
            break
        texts = pc.utf8_trim_whitespace(text_of(cells.take(rows))).fill_null("")
        rows = rows[pc.equal(texts, wanted(name)).to_numpy(zero_copy_only=False)]
    return rows


def _without(table: Table, rows: Ints) -> Table:
    return table.take(np.delete(np.arange(len(table)), rows)) if len(rows) else table


def _without_foot(table: Table) -> Table:
    """Leave out totals and footnotes below the last case."""
    columns = list(table.columns.values())[:50]
    labels: list[str] = []
    for row in range(len(table) - 1, max(len(table) - _FOOT_ROWS, 1), -1):
        cells = [tidy(as_text(cells[row].as_py())) for cells in columns]
        label, *rest = [cell for cell in cells if cell] or [""]
        summary = _SUMMARY.fullmatch(fold(label)) and all(is_figures(c) or c == "-" for c in rest)
        footnote = not rest and len(columns) > 2 and _FOOTNOTE.fullmatch(label)
        if not summary and not footnote:
            break
        # "total" is also a kind of operation: a word that cases use is no label.
        above = text_of(columns[cells.index(label)][:row])
        if pc.any(pc.equal(above, label)).as_py() or (footnote and not cells[0]):
            break
        labels.insert(0, label)
    if not labels:
        return table
    text = f"Skipped {counted(len(labels), 'row')} below the table: {quoted(labels)}."
    return table.take(np.arange(len(table) - len(labels))).noting(Note(text, "all-rows"))
