"""Workbooks written by hand, as no library would write them or none can.

``cells`` maps a row and a column, from 0, to a number or a text.
"""

import io
import struct
import zipfile
from itertools import groupby

import xlwt

from casekin.tables.survey import reference

LINKS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Id="r1" Target="{}" Type="{}/worksheet"/></Relationships>'
)
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
START = (
    '<Relationships><Relationship Id="r" Target="xl/workbook.{}" '
    f'Type="{RELATIONS}/officeDocument"/></Relationships>'
)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def cells_in(rows):
    cells = {(r, c): value for r, row in enumerate(rows) for c, value in enumerate(row)}
    return {place: value for place, value in cells.items() if value is not None}


def by_row(cells):
    for row, own in groupby(sorted(cells.items()), lambda cell: cell[0][0]):
        yield row, [(column, value) for (_, column), value in own]


def texts_of(cells):
    texts = dict.fromkeys(value for value in cells.values() if isinstance(value, str))
    return {text: place for place, text in enumerate(texts)}


def xlsx(cells):
    texts, rows = texts_of(cells), []
    for row, own in by_row(cells):
        rows.append(f'<row r="{row + 1}">')
        for column, value in own:
            kind, value = (' t="s"', texts[value]) if value in texts else ("", value)
            rows.append(f'<c r="{reference(row, column)}"{kind}><v>{value}</v></c>')
        rows.append("</row>")
    sheets = f'<sheets xmlns:r="{RELATIONS}"><sheet name="Cases" r:id="r1"/></sheets>'
    members = {
        "_rels/.rels": START.format("xml"),
        "xl/workbook.xml": f"<workbook>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": LINKS.format("worksheets/one.xml", RELATIONS),
        "xl/sharedStrings.xml": f"<sst>{''.join(f'<si><t>{t}</t></si>' for t in texts)}</sst>",
        "xl/worksheets/one.xml": f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>",
    }
    return zipped(members)


def xls(cells):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Cases")
    for (row, column), value in cells.items():
        sheet.write(row, column, value)
    book.save(out := io.BytesIO())
    return out.getvalue()


def ods(cells):
    body, below = [], 0
    for row, own in by_row(cells):
        body += [ods_row("<table:table-cell/>", row - below)] * (row > below)
        line, after, below = "", 0, row + 1
        for column, value in own:
            gap = f'<table:table-cell table:number-columns-repeated="{column - after}"/>'
            line, after = line + gap * (column > after) + ods_cell(value), column + 1
        body.append(ods_row(line))
    return ods_of("".join(body))


def ods_cell(value, times=1):
    start = f'<table:table-cell table:number-columns-repeated="{times}" office:value-type='
    if isinstance(value, str):
        return f'{start}"string"><text:p>{value}</text:p></table:table-cell>'
    return f'{start}"float" office:value="{value}"/>'


def ods_row(cells, times=1):
    return f'<table:table-row table:number-rows-repeated="{times}">{cells}</table:table-row>'


def ods_of(rows):
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="Cases">{rows}</table:table>',
    }
    return zipped(members)


def record(kind, layout="", *fields, then=b""):
    def number(value):
        return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + number(value >> 7)

    body = struct.pack(f"<{layout}", *fields) + then
    return number(kind) + number(len(body)) + body


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def xlsb(cells, formats=None, hidden_row=None, hidden_column=None, merged=None):
    """``formats`` gives some columns a number format."""
    texts, formats = texts_of(cells), formats or {}
    sheet = [record(129), record(148, "4I", 0, 0, 0, 0)]
    if hidden_column is not None:
        sheet.append(record(60, "II8xH", hidden_column, hidden_column, 1))
    sheet.append(record(145))
    for row, own in by_row(cells):
        sheet.append(record(0, "I7xB5x", row, 0x10 * (row == hidden_row)))
        for column, value in own:
            style = [*formats, column].index(column) + 1 if column in formats else 0
            kind, layout, value = (7, "III", texts[value]) if value in texts else (5, "IId", value)
            if (row, column - 1) in cells and row % 2:
                sheet.append(record(kind + 11, layout[1:], style, value))
            else:
                sheet.append(record(kind, layout, column, style, value))
    sheet += [record(146), record(176, "4I", *merged) if merged else b"", record(130)]
    styles = [record(615, "I", len(formats))]
    styles += [record(44, "H", 164 + key, then=wide(code)) for key, code in formats.items()]
    styles += [record(47, "2xH12x", 9), record(617, "I", len(formats) + 1)]
    styles += [record(47, "2xH12x", key) for key in (0, *(164 + key for key in formats))]
    shared = [record(19, "x", then=wide(text)) for text in texts]
    book = record(156, "II", 0, 1, then=wide("r1") + wide("Cases")) + record(144) + record(132)
    members = {
        "_rels/.rels": START.format("bin"),
        "xl/workbook.bin": book,
        "xl/_rels/workbook.bin.rels": LINKS.format("worksheets/one.bin", RELATIONS),
        "xl/sharedStrings.bin": b"".join([record(159, "II", len(texts), len(texts)), *shared]),
        "xl/styles.bin": b"".join(styles),
        "xl/worksheets/one.bin": b"".join(sheet),
    }
    return zipped(members)
