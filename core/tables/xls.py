"""Walks the sheets of an .xls file for their survey."""

import io
from collections.abc import Iterator

import xlrd

from casekin.tables.limits import SizeTally
from casekin.tables.survey import Survey, percentage_styles
from casekin.tables.unpacking import locked


def survey_xls(data: bytes, tally: SizeTally) -> Iterator[Survey]:
    """Hidden sheets count too, as calamine lays out all of them."""
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    try:
        book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), **options)
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):  # it has no class of its own for this
            raise locked(tally.name) from None
        raise
    codes = {key: one.format_str or "" for key, one in book.format_map.items()}
    styles = percentage_styles((style.format_key for style in book.xf_list), codes)
    for number, name in enumerate(book.sheet_names()):
        sheet, survey = book.sheet_by_index(number), Survey(name, tally)
        for row in range(sheet.nrows):
            for column, value in enumerate(sheet.row_values(row)):
                if value != "":
                    survey.add(row, column, len(value) if isinstance(value, str) else 0)
                    if styles and sheet.cell_xf_index(row, column) in styles:
                        survey.percentages.add((row, column))
        survey.hidden_rows = {row for row, about in sheet.rowinfo_map.items() if about.hidden}
        survey.hidden_columns = {at for at, about in sheet.colinfo_map.items() if about.hidden}
        book.unload_sheet(number)
        yield survey
