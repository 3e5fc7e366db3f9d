"""What a sheet shows beyond its values."""

import datetime as dt
import io
import re
import zipfile

import openpyxl
import pytest
import xlrd
import xlwt

from casekin import read_cases
from tests.cases.typed import file, read, said, values
from tests.tables import books

ROWS = [
    ["id", "ef", "literal", "arm", "seen"],
    ["P1", 0.55, 55, "drug", dt.date(2021, 3, 4)],
    ["P2", 0.07, 7, None, dt.date(2021, 4, 3)],
    ["P3", "<20%", 20, "placebo", None],
    ["P4", 1.1, 110, None, None],
]
FORMATS = {1: "0.0%", 2: '0"%"', 4: "dd/mm/yyyy"}


def xlsx():
    book = openpyxl.Workbook()
    book.active["A1"] = "About this file"
    sheet = book.create_sheet("Cases & notes")
    for row in ROWS:
        sheet.append(row)
        for place, code in FORMATS.items():
            sheet.cell(sheet.max_row, place + 1).number_format = code
    sheet.merge_cells("D2:D3")
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["C"].hidden = True
    book.save(out := io.BytesIO())
    return file(out.getvalue(), "cases.xlsx")


def xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Cases")
    for number, row in enumerate(ROWS):
        for place, value in enumerate(row):
            if value is not None:
                style = xlwt.easyxf(num_format_str=FORMATS.get(place, "General"))
                sheet.write(number, place, value, style)
    sheet.merge(1, 2, 3, 3)
    sheet.row(3).hidden = sheet.col(2).hidden = True
    book.save(out := io.BytesIO())
    return file(out.getvalue(), "cases.xls")


def ods():
    def cell(value, place):
        more = ' table:number-rows-spanned="2"' * (value == "drug")
        if isinstance(value, str):
            kind, inner = 'value-type="string"', f"<text:p>{value.replace('<', '&lt;')}</text:p>"
        elif isinstance(value, dt.date):
            kind, inner = f'value-type="date" office:date-value="{value}"', ""
        elif value is None:
            return "<table:table-cell/>"
        else:
            kind = f'value-type="{"percentage" if place == 1 else "float"}" office:value="{value}"'
            inner = ""
        return f"<table:table-cell office:{kind}{more}>{inner}</table:table-cell>"

    hidden = ' table:visibility="collapse"'
    body = f'<table:table-column table:number-columns-repeated="2"/><table:table-column{hidden}/>'
    for number, row in enumerate(ROWS):
        cells = "".join(cell(value, place) for place, value in enumerate(row))
        body += f"<table:table-row{hidden * (number == 3)}>{cells}</table:table-row>"
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="S">{body}</table:table>'
        archive.writestr("content.xml", f"<office:body {spaces}>{table}</office:body>")
    return file(out.getvalue(), "cases.ods")


def xlsb():
    days = {
        p: (v - dt.date(1899, 12, 30)).days
        for p, v in books.cells_in(ROWS).items()
        if p[1] == 4 and p[0]
    }
    data = books.xlsb(
        books.cells_in(ROWS) | days, FORMATS, hidden_row=3, hidden_column=2, merged=(1, 2, 3, 3)
    )
    return file(data, "cases.xlsb")


@pytest.mark.parametrize("made", [xlsx, xls, ods, xlsb])
def test_a_sheet_is_read_as_it_is_shown(made):
    cases = read_cases(made())
    assert values(cases, "ef") == values(cases, "literal") == [55, 7, 20, 110]
    assert cases.schema.by_name["ef"].unit == "%"
    assert values(cases, "arm") == ["drug", "drug", "placebo", None]
    assert values(cases, "seen")[:2] == ["2021-03-04", "2021-04-03"]
    assert "filters out 1 row, first row 4" in said(cases)
    assert '"literal": hidden in the sheet' in said(cases)


def test_a_fraction_with_no_percent_sign_among_percentages_is_asked_about():
    book = openpyxl.Workbook()
    for row in (["id", "ef"], ["A", 0.55], ["B", 0.6], ["C", 45]):
        book.active.append(row)
    book.active["B2"].number_format = "0%"
    book.save(out := io.BytesIO())
    cases = read(out.getvalue(), "cases.xlsx")
    assert values(cases, "ef") == [55, 0.6, 45] and "no percent sign" in said(cases)


def test_sheets_in_different_units_are_not_stacked_in_silence():
    book = openpyxl.Workbook()
    for name, unit, factor in (("a", "mg/dL", 1), ("b", "umol/L", 88)):
        sheet = book.create_sheet(name)
        for row in [["id", "age", "crea"], [None, "years", unit]]:
            sheet.append(row)
        for number in range(1, 6):
            sheet.append([f"{name}{number}", 50 + number, number * factor])
    book.save(out := io.BytesIO())
    assert "umol/L" in said(read(out.getvalue(), "cases.xlsx", sheet="all"))


def test_a_workbook_from_excel_reads_as_another_library_reads_it(shared):
    path = shared / "formats/BreastTissue.xls"
    sheet = xlrd.open_workbook(path).sheet_by_name("Data")
    expected = [sheet.row_values(row, 2) for row in range(1, sheet.nrows)]
    assert read_cases(path).frame.iloc[:, 2:].to_numpy().tolist() == expected


def test_formats_set_in_a_workbook_from_excel_are_honoured(shared):
    """Excel's own file, in which its own XML is given a percent style, a merge and a hidden row."""
    path = shared / "formats/heart_four_sheets.xlsx"
    edits = {
        "xl/styles.xml": [(r"(<cellXfs[^>]*>)<xf numFmtId=\"0\"", r'\1<xf numFmtId="9"')],
        "xl/worksheets/sheet1.xml": [
            ('<row r="5" ', '<row r="5" hidden="1" '),
            (r'<c r="A2".*?</c>', ""),
            ("</sheetData>", '</sheetData><mergeCells><mergeCell ref="A1:A2"/></mergeCells>'),
        ],
    }
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            data = old.read(name)
            for pattern, text in edits.get(name, ()):
                data, count = re.subn(pattern.encode(), text.encode(), data, count=1)
                assert count
            new.writestr(name, data)
    plain = read_cases(path, sheet="Cleveland processed")
    cases = read(out.getvalue(), "edited.xlsx", sheet="Cleveland processed")
    assert "hides" not in said(plain) and "first row 5" in said(cases)
    assert values(cases, "column 1")[:3] == [6300, 6300, 6700]
    assert cases.frame["column 10"].tolist() == pytest.approx(100 * plain.frame["column 10"])
