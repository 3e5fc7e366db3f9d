"""Excel and OpenDocument workbooks."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

import python_calamine as calamine

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.tables.frames import cells_of
from casekin.tables.grid import table_from_grid
from casekin.tables.headers import find_header, head_rows
from casekin.tables.limits import check_size
from casekin.tables.stacking import are_alike, stacked, with_common_names
from casekin.tables.table import Layout, Note, Table
from casekin.tables.text import as_text, fold, fold_name, quoted
from casekin.tables.unpacking import damaged, locked
from casekin.tables.upload import Upload

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_DIMENSION = re.compile(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d+)"')
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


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
    grids = _grids(file)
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

    tables = [_table(name, grids[name], layout) for name in dict.fromkeys(chosen or holding)]
    if len(tables) == 1:
        note = Note(f'Read the sheet "{tables[0].name}", the only one that holds a table.', "sheet")
        table = replace(tables[0], name=file.name)
        return [table.noting(note) if len(grids) > 1 and not chosen else table]
    tables = with_common_names(tables)
    if layout.join or not are_alike(tables):
        return tables
    note = Note(f"Stacked the sheets {quoted((table.name for table in tables), 20)}.", "sheet")
    return [stacked(file.name, tables, "sheet").noting(note)]


def _grids(file: Upload) -> dict[str, list[list[Any]]]:
    """The cells of each visible sheet that has any."""
    if _ENCRYPTED in file.data:
        raise locked(file.name)
    try:
        if file.data.startswith(b"PK"):
            _check_extent(file)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.data))
        grids = {}
        for about in book.sheets_metadata:
            visible = about.visible == calamine.SheetVisibleEnum.Visible
            if visible and about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name)
                if sheet.end is not None:
                    check_size(file.name, sheet.end[0] + 1, sheet.end[1] + 1)
                    grids[about.name] = sheet.to_python(skip_empty_area=False)
    except calamine.PasswordError:
        raise locked(file.name) from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError):
        raise damaged(file.name, "workbook") from None
    return grids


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
    if stated and 1 < int(stated[2]) * _column_number(stated[1]) < 10**7:
        return
    rows = columns = filled = 0
    while chunk:
        if found := _FILLED_CELL.findall(chunk):
            filled += len(found)
            rows = max(rows, int(found[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in found}))
        check_size(name, rows, columns)
        more = sheet.read(2**22)
        chunk = more and chunk[-200:] + more
    if rows * columns > max(2 * 10**7, 100 * filled):
        raise CasekinError(
            f"{name} is too large: a stray cell stretches a sheet to row {rows:,} and column "
            f"{columns:,}. Delete whatever lies outside the table."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _holds_table(grid: list[list[Any]]) -> bool:
    """Prose has one cell to a line."""
    filled = [count for row in grid[:200] if (count := sum(cell != "" for cell in row))]
    body = filled[next((i for i, count in enumerate(filled) if count > 1), len(filled)) :]
    return len(body) > 1 and body.count(1) < 0.15 * len(body) and len(body) > len(filled) / 3


def _mentions(grid: list[list[Any]], names: frozenset[str]) -> bool:
    return any(sum(fold_name(as_text(cell)) in names for cell in row) > 1 for row in grid[:20])


def _table(name: str, grid: list[list[Any]], layout: Layout) -> Table:
    head = [[as_text(_value(cell)) for cell in row] for row in grid[: head_rows(layout)]]
    header = find_header(name, head, layout)
    body = zip(*grid[header.start :], strict=True) if grid[header.start :] else [()] * len(grid[0])
    columns = [cells_of([_value(cell) for cell in cells]) for cells in body]
    return table_from_grid(name, header, columns, layout)


def _value(cell: Any) -> Any:
    if type(cell) is int:
        return float(cell)
    if isinstance(cell, dt.timedelta):
        return cell / dt.timedelta(days=1)
    return None if cell == "" else cell
