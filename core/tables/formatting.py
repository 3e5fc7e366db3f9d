"""What a workbook shows beyond its values: percentages, hidden rows and merged cells.

Calamine reads no formats, so they are looked up beside it, and only in a file that has any.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import IO, TypeAlias
from xml.etree import ElementTree

import xlrd

Cell: TypeAlias = tuple[int, int]

_BUILT_IN_PERCENTAGES = ("9", "10")
_LITERALS = re.compile(r'"[^"]*"|[\\_*].')
_HIDDEN = re.compile(rb'hidden="(1|true)"')
_IN_ODS = re.compile(rb'"percentage"|visibility="(collapse|filter)"|rows-spanned')
_REFERENCE = re.compile(r"([A-Z]+)(\d+)")


@dataclass
class Formatting:
    """Rows and columns count from 0. ``merged`` holds the first and last cell of each range."""

    percentages: set[Cell] = field(default_factory=set)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)


def formatting_of(data: bytes, sheet: str, last: Cell) -> Formatting:
    """``last`` is the corner of the sheet's values, beyond which nothing matters."""
    if not data.startswith(b"PK"):
        return _xls(data, sheet)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _xlsx(archive, sheet)
        if "content.xml" in archive.namelist():
            return _ods(archive.read("content.xml"), sheet, last)
    return Formatting()


def column_number(letters: str) -> int:
    """A is 1."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _is_percentage(code: str) -> bool:
    """A sign in quotes or behind a backslash is only shown, and does not scale the number."""
    return "%" in _LITERALS.sub("", code)


def _xls(data: bytes, name: str) -> Formatting:
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO()
    )
    sheet = book.sheet_by_name(name)
    codes = {key for key, f in book.format_map.items() if _is_percentage(f.format_str or "")}
    styles = {place for place, style in enumerate(book.xf_list) if style.format_key in codes}
    cells = product(range(sheet.nrows), range(sheet.ncols)) if styles else ()
    return Formatting(
        {cell for cell in cells if sheet.cell_xf_index(*cell) in styles},
        {row for row, about in sheet.rowinfo_map.items() if about.hidden},
        {column for column, about in sheet.colinfo_map.items() if about.hidden},
    )


def _xlsx(archive: zipfile.ZipFile, name: str) -> Formatting:
    found, styles, member = Formatting(), _percentage_styles(archive), _member(archive, name)
    with archive.open(member) as sheet:
        if not styles and not any(map(_HIDDEN.search, _chunks(sheet))):
            return found
    row = -1
    with archive.open(member) as sheet:
        for tag, element in _elements(sheet):
            hidden = element.get("hidden") in ("1", "true")
            if tag == "col" and hidden:
                ends = int(element.attrib["min"]) - 1, min(int(element.attrib["max"]), 2**14)
                found.hidden_columns.update(range(*ends))
            elif tag == "row":
                row, column = int(element.get("r", row + 2)) - 1, -1
                found.hidden_rows.update([row] * hidden)
                for cell in element:
                    place = _REFERENCE.fullmatch(cell.get("r", ""))
                    column = column_number(place[1]) - 1 if place else column + 1
                    if cell.get("s", "0") in styles and len(cell):
                        found.percentages.add((row, column))
                element.clear()
    return found


def _percentage_styles(archive: zipfile.ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = dict.fromkeys(_BUILT_IN_PERCENTAGES, True) | {
        own.attrib["numFmtId"]: _is_percentage(own.get("formatCode", ""))
        for own in root.iterfind("{*}numFmts/{*}numFmt")
    }
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return {str(place) for place, style in styles if codes.get(style.get("numFmtId", ""))}


def _member(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    link = {sheet.get("name"): _attributes(sheet)["id"] for sheet in sheets}[name]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {one.get("Id"): one.attrib["Target"] for one in links}[link]
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _ods(content: bytes, name: str, last: Cell) -> Formatting:
    found = Formatting()
    tables = (
        ElementTree.fromstring(content).iterfind(".//{*}table") if _IN_ODS.search(content) else ()
    )
    for table in (table for table in tables if _attributes(table).get("name") == name):
        for columns, _, said in _repeated(table.iterfind(".//{*}table-column"), "columns", last[1]):
            found.hidden_columns.update(
                columns if said.get("visibility", "visible") != "visible" else ()
            )
        for rows, row, said in _repeated(table.iterfind(".//{*}table-row"), "rows", last[0]):
            found.hidden_rows.update(rows if said.get("visibility", "visible") != "visible" else ())
            for columns, _, own in _repeated(iter(row), "columns", last[1]):
                if own.get("value-type") == "percentage":
                    found.percentages.update(product(rows, columns))
                if (down := int(own.get("number-rows-spanned", 1))) > 1:
                    found.merged.append(((rows[0], columns[0]), (rows[0] + down - 1, columns[0])))
    return found


def _repeated(
    elements: Iterator[ElementTree.Element], what: str, last: int
) -> Iterator[tuple[range, ElementTree.Element, dict[str, str]]]:
    """OpenDocument writes equal rows or cells once, with their number."""
    start = 0
    for element in elements:
        if start > last:
            return
        said = _attributes(element)
        end = start + max(1, int(said.get(f"number-{what}-repeated", 1)))
        yield range(start, min(end, last + 1)), element, said
        start = end


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _elements(file: IO[bytes]) -> Iterator[tuple[str, ElementTree.Element]]:
    for _, element in ElementTree.iterparse(file):
        yield element.tag.rpartition("}")[2], element


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    """Each overlaps the one before, so that no mark is cut in two."""
    chunk = b""
    while more := file.read(2**22):
        yield (chunk := chunk[-20:] + more)
