"""Excel and OpenDocument workbooks."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any, TypeAlias
from xml.etree.ElementTree import ParseError

import python_calamine as calamine
from xlrd import XLRDError
from xlrd.compdoc import CompDocError

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.formatting import Cell, Formatting, column_number, formatting_of
from casekin.tables.frames import cells_of
from casekin.tables.grid import table_from_grid
from casekin.tables.headers import find_header, head_rows
from casekin.tables.limits import check_size
from casekin.tables.stacking import are_alike, stacked, with_common_names
from casekin.tables.table import Declared, Layout, Note, Table, unnamed
from casekin.tables.text import as_text, counted, fold, fold_name, quoted, tidy
from casekin.tables.unpacking import damaged, locked
from casekin.tables.upload import Upload

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_PERCENTAGES = Note("read in percent, as the sheet shows it.")
_FRACTIONS = Note(
    "read in percent, but some cells hold a number up to 1 with no percent sign. They were kept as "
    "they are: format them alike if they are fractions.",
    asks=True,
)
_MERGED = Note("a merged cell was read for each row that it spans.")
_HIDDEN = Note("hidden in the sheet, and read like the others.", "ignore")
_Grid: TypeAlias = list[list[Any]]
_Merged: TypeAlias = list[tuple[Cell, Cell]]


class WhichSheet(CasekinError):
    """Several sheets hold a table."""

    def __init__(self, name: str, sheets: Sequence[str]) -> None:
        super().__init__(
            f"{name} has several sheets that hold a table: {quoted(sheets, 20)}. "
            "Pick one, or all to stack them.",
            Remedy("sheet"),
        )
        self.sheets = tuple(sheets)


def read_workbook(file: Upload, layout: Layout) -> list[Table]:
    """One table, or one for each of the chosen sheets if they have different columns."""
    grids, merged = _grids(file)
    if not grids:
        raise CasekinError(f"{file.name} is empty: no sheet has any cells. Save the table again.")
    holding = [name for name, grid in grids.items() if _holds_table(grid)] or list(grids)
    if layout.expected and not layout.sheets:
        holding = [name for name in holding if _mentions(grids[name], layout.expected)] or holding
    known = {fold(name): name for name in grids}
    chosen = [known[fold(name)] for name in layout.sheets if fold(name) in known]
    if absent := [name for name in layout.sheets if fold(name) not in (*known, "all")]:
        raise CasekinError(
            f"{file.name} has no sheet {quoted(absent)}. Its sheets are {quoted(grids, 20)}."
        )
    if not layout.sheets and len(holding) > 1:
        raise WhichSheet(file.name, holding)

    tables = [
        _table(name, grids[name], _formatting(file, name, grids[name], merged[name]), layout)
        for name in dict.fromkeys(chosen or holding)
    ]
    if len(tables) == 1:
        note = Note(f'Read the sheet "{tables[0].name}", the only one that holds a table.', "sheet")
        table = replace(tables[0], name=file.name)
        return [table.noting(note) if len(grids) > 1 and not chosen else table]
    tables = with_common_names(tables)
    if layout.join or not are_alike(tables):
        return tables
    note = Note(f"Stacked the sheets {quoted((table.name for table in tables), 20)}.", "sheet")
    return [stacked(file.name, tables, "sheet").noting(note)]


def _grids(file: Upload) -> tuple[dict[str, _Grid], dict[str, _Merged]]:
    """The cells and the merged ranges of each visible sheet that has any cells."""
    if _ENCRYPTED in file.data:
        raise locked(file.name)
    try:
        if file.data.startswith(b"PK"):
            _check_extent(file)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        grids, merged = {}, {}
        for about in book.sheets_metadata:
            visible = about.visible == calamine.SheetVisibleEnum.Visible
            if visible and about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name)
                if sheet.end is not None:
                    check_size(file.name, sheet.end[0] + 1, sheet.end[1] + 1)
                    grids[about.name] = sheet.to_python(skip_empty_area=False)
                    merged[about.name] = sheet.merged_cell_ranges or []
    except calamine.PasswordError:
        raise locked(file.name) from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError):
        raise damaged(file.name, "workbook") from None
    return grids, merged


def _formatting(file: Upload, sheet: str, grid: _Grid, merged: _Merged) -> Formatting:
    try:
        found = formatting_of(file.data, sheet, (len(grid) - 1, len(grid[0]) - 1))
    except (
        XLRDError,
        CompDocError,
        ParseError,
        KeyError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise damaged(file.name, "workbook") from None
    return replace(found, merged=[*found.merged, *merged])


def _check_extent(file: Upload) -> None:
    """Calamine sets aside the whole rectangle of a sheet at once, even for one far-off cell."""
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
            raise CasekinError(
                f"{file.name} is a document or an archive, not a spreadsheet. "
                "Save the table as .xlsx or CSV."
            )
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                with archive.open(member) as sheet:
                    _check_sheet(file.name, sheet)


def _check_sheet(name: str, sheet: IO[bytes]) -> None:
    chunk = sheet.read(2**22)
    stated = _DIMENSION.search(chunk)
    # Formatting alone can stretch the stated extent, and some programs state none or only A1.
    if stated and 1 < int(stated[2]) * column_number(stated[1].decode()) < 10**7:
        return
    rows = columns = filled = 0
    while chunk:
        if found := _FILLED_CELL.findall(chunk):
            filled += len(found)
            rows = max(rows, int(found[-1][1]))
            columns = max(columns, *map(column_number, {letters.decode() for letters, _ in found}))
        check_size(name, rows, columns)
        more = sheet.read(2**22)
        chunk = more and chunk[-200:] + more
    if rows * columns > max(2 * 10**7, 100 * filled):
        raise CasekinError(
            f"{name} is too large: a stray cell stretches a sheet to row {rows:,} and column "
            f"{columns:,}. Delete whatever lies outside the table."
        )


def _holds_table(grid: _Grid) -> bool:
    """Prose has one cell to a line."""
    filled = [count for row in grid[:200] if (count := sum(cell != "" for cell in row))]
    body = filled[next((i for i, count in enumerate(filled) if count > 1), len(filled)) :]
    return len(body) > 1 and body.count(1) < 0.15 * len(body) and len(body) > len(filled) / 3


def _mentions(grid: _Grid, names: frozenset[str]) -> bool:
    return any(sum(fold_name(as_text(cell)) in names for cell in row) > 1 for row in grid[:20])


def _table(name: str, grid: _Grid, formatting: Formatting, layout: Layout) -> Table:
    head = [[as_text(_value(cell)) for cell in row] for row in grid[: head_rows(layout)]]
    header = find_header(name, head, layout)
    names = [*header.names, *[""] * len(grid[0])]
    declared = [*header.declared, *[Declared()] * len(grid[0])]
    remarks = _show_percentages(grid, formatting, header.start)
    for place in remarks:
        declared[place] = replace(declared[place], unit="%")
    notes = list(remarks.items())
    notes += [(place, _MERGED) for place in _fill_merged(grid, formatting, header.start)]
    hidden = sorted(place for place in formatting.hidden_columns if place < len(grid[0]))
    notes += [(place, _HIDDEN) for place in hidden if any(row[place] != "" for row in grid)]

    body = zip(*grid[header.start :], strict=True) if grid[header.start :] else [()] * len(grid[0])
    columns = [cells_of([_value(cell) for cell in cells]) for cells in body]
    table = table_from_grid(name, replace(header, declared=declared), columns, layout)
    for place, note in notes:
        table = table.noting(replace(note, columns=(tidy(names[place]) or unnamed(place),)))
    if rows := sorted(formatting.hidden_rows.intersection(table.rows - 1)):
        text = (
            f'The sheet "{name}" hides or filters out {counted(len(rows), "row")}, first row '
            f"{rows[0] + 1}. Hidden rows were read like the others; delete any that do not belong."
        )
        table = table.noting(Note(text, asks=True))
    return table


def _show_percentages(grid: _Grid, formatting: Formatting, start: int) -> dict[int, Note]:
    """A sheet holds 0.55 where it shows 55%. Gives a note for each column that has such cells."""
    cells = {
        (row, place)
        for row, place in formatting.percentages
        if start <= row < len(grid) and place < len(grid[row]) and _is_number(grid[row][place])
    }
    notes = {}
    for place in sorted({place for _, place in cells}):
        plain = [
            row[place]
            for number, row in enumerate(grid[start:], start)
            if _is_number(row[place]) and (number, place) not in cells
        ]
        notes[place] = _FRACTIONS if any(0 < abs(value) <= 1 for value in plain) else _PERCENTAGES
    for row, place in cells:
        grid[row][place] = float(f"{grid[row][place] * 100:.15g}")
    return notes


def _fill_merged(grid: _Grid, formatting: Formatting, start: int) -> list[int]:
    """A cell that spans several cases holds for each. Gives the columns that have any."""
    filled = set()
    for (top, place), (bottom, _) in formatting.merged:
        if start <= top < min(bottom, len(grid)) and place < len(grid[top]):
            for row in grid[top + 1 : bottom + 1]:
                if row[place] == "" != grid[top][place] and any(cell != "" for cell in row):
                    row[place] = grid[top][place]
                    filled.add(place)
    return sorted(filled)


def _is_number(cell: Any) -> bool:
    return type(cell) in (int, float)


def _value(cell: Any) -> Any:
    if type(cell) is int:
        return float(cell)
    if isinstance(cell, dt.timedelta):
        return cell / dt.timedelta(days=1)
    return None if cell == "" else cell
