"""Walks the sheets of an .xlsb file for their survey. The records are those of [MS-XLSB] 2.4."""

from collections.abc import Iterator
from struct import pack, unpack_from
from zipfile import ZipFile

from casekin.tables.limits import SizeTally
from casekin.tables.survey import Survey, percentage_styles
from casekin.tables.xlsx import MOST_COLUMNS, linked

_ROW, _SHARED_CELL, _TEXT, _FORMAT, _STYLE, _COLUMNS = 0, 7, 19, 44, 47, 60
_SHEET, _MERGED, _CELL_STYLES = 156, 176, 617
_BLANK, _FILLED_CELLS = 1, range(2, 12)
_SHORT_CELLS = range(12, 19)
"""The first seven kinds of cell again, each in the column after the last."""


def survey_xlsb(archive: ZipFile, tally: SizeTally) -> Iterator[Survey]:
    members, styles = linked(archive, "xl/_rels/workbook.bin.rels"), _styles(archive)
    texts = _records(archive, "xl/sharedStrings.bin")
    lengths = [unpack_from("<xI", body)[0] for kind, body, _, _ in texts if kind == _TEXT]
    for kind, body, _, _ in _records(archive, "xl/workbook.bin"):
        if kind == _SHEET and not unpack_from("<I", body)[0]:  # visible
            link = _text(body, 8)
            if link in members:
                survey = Survey(_text(body, 12 + 2 * len(link)), tally, members[link])
                yield _walked(archive, survey, styles, lengths)


def _walked(archive: ZipFile, survey: Survey, styles: set[int], lengths: list[int]) -> Survey:
    row, column = 0, -1
    for kind, body, start, end in _records(archive, survey.member):
        if kind in _SHORT_CELLS:
            kind, body = kind - _SHORT_CELLS[0] + _BLANK, pack("<I", column + 1) + body
        if kind == _BLANK:
            (column,) = unpack_from("<I", body)
        elif kind in _FILLED_CELLS:
            column, style = unpack_from("<II", body)
            size = lengths[unpack_from("<I", body, 8)[0]] if kind == _SHARED_CELL else 0
            survey.add(row, column, size, start, end)
            if style & 0xFFFFFF in styles:
                survey.percentages.add((row, column))
        elif kind == _ROW:
            row, flags = unpack_from("<I7xB", body)
            survey.hidden_rows.update([row] * bool(flags & 0x10))
        elif kind == _COLUMNS:
            first, last, hidden = unpack_from("<II8xB", body)
            if hidden & 1:
                survey.hidden_columns.update(range(first, min(last + 1, MOST_COLUMNS)))
        elif kind == _MERGED:
            top, bottom, left, right = unpack_from("<4I", body)
            survey.merged.append(((top, left), (bottom, right)))
    return survey


def _styles(archive: ZipFile) -> set[int]:
    formats: list[int] = []
    codes = {}
    for kind, body, _, _ in _records(archive, "xl/styles.bin"):
        if kind == _FORMAT:
            codes[unpack_from("<H", body)[0]] = _text(body, 2)
        elif kind == _CELL_STYLES:  # those before it are the named styles
            formats.clear()
        elif kind == _STYLE:
            formats.append(unpack_from("<2xH", body)[0])
    return percentage_styles(formats, codes)


def _records(archive: ZipFile, member: str) -> Iterator[tuple[int, bytes, int, int]]:
    """Each record's kind and content, and where it starts and ends."""
    data = archive.read(member) if member in archive.namelist() else b""
    start = 0
    while start < len(data):
        kind, at = _number(data, start)
        size, at = _number(data, at)
        yield kind, data[at : at + size], start, at + size
        start = at + size


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Seven bits to a byte, in up to four bytes, and the place after them."""
    number = 0
    for place in range(4):
        number |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            break
    return number, at + place + 1


def _text(body: bytes, at: int) -> str:
    (length,) = unpack_from("<i", body, at)
    return body[at + 4 : at + 4 + 2 * max(0, length)].decode("utf-16-le", "replace")
