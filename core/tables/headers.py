"""Finds the row of column names among the first rows of a sheet or a text file."""

import re
from collections.abc import Sequence
from dataclasses import replace

from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy, rows_left_out
from casekin.tables.cbioportal import cbioportal_header
from casekin.tables.header_rows import column, header_around, holds_units, over_figures
from casekin.tables.limits import MAX_ROWS
from casekin.tables.orange import orange_header
from casekin.tables.redcap import is_dictionary
from casekin.tables.table import Header, Layout, Rows
from casekin.tables.text import BLANK_MARKS, counted, fold_name, is_figures, quoted, shape_of, tidy

_HEAD_ROWS = 60
_COLUMNS_JUDGED = 300
_USUAL_NAME = re.compile(r"(.* )?(id|class|outcome|label|name|sample|gene|patient|case)")


def head_rows(layout: Layout) -> int:
    """How many rows ``find_header`` wants to see."""
    return max(_HEAD_ROWS, min(layout.header or 0, MAX_ROWS) + 1)


def find_header(name: str, head: Rows, layout: Layout) -> Header:
    if head and is_dictionary(head[0]):  # whatever is said or expected of the records
        return Header(head[0], 1)
    if layout.header is not None:
        if not 0 <= layout.header <= len(head):
            raise CasekinError(f"{name} has no row {layout.header} to take column names from.")
        return Header(head[layout.header - 1] if layout.header else (), layout.header)
    if not any(tidy(cell) for row in head for cell in row[:_COLUMNS_JUDGED]):
        raise CasekinError(f"{name} is empty at the top. Save the table again from its first row.")
    rows = [[tidy(cell) for cell in row[:_COLUMNS_JUDGED]] for row in head]
    declaring = cbioportal_header(head) or orange_header(head)
    return declaring or _typed_by_hand(head, rows, layout.expected)


def _typed_by_hand(head: Rows, rows: Rows, expected: frozenset[str]) -> Header:
    known = [sum(fold_name(cell) in expected for cell in row) for row in rows] if expected else [0]
    # Names that run down the side are those of a table with its cases in columns.
    if max(known) > 1 or sum(known) == 1:
        top, named = known.index(max(known)), True
    elif expected and sum(map(any, rows)) == 1:  # one pasted row
        top, named = [any(row) for row in rows].index(True), False
    else:
        top, named = _top_row(rows)

    if named:
        header, top = header_around(head, rows, top)
    else:
        text = "There is no row of column names, so the columns are numbered."
        header = Header((), top, notes=(Notice("no-header", text, Remedy("header", "ROW")),))

    titles = [next(filter(None, row)) for row in rows[:top] if any(row)]
    if titles:
        text = f"Skipped {counted(len(titles), 'row')} above the table"
        note = rows_left_out("title-skipped", text, quoted(titles, 2), Remedy("header", "ROW"))
        header = replace(header, notes=(note, *header.notes))
    return header


def _top_row(rows: Rows) -> tuple[int, bool]:
    """The table's first row, and whether it holds names. Titles are narrower than the table."""
    filled = [sum(map(bool, row)) for row in rows]
    corner = [len(row) > 1 and not row[0] and bool(row[1]) for row in rows]
    top = next(i for i in range(len(rows)) if filled[i] + corner[i] >= 0.75 * max(filled))
    if top and filled[top - 1] > 1 and holds_units(rows[top], rows[top + 1 :]):
        top -= 1
    # A wide row of values may follow names or cases that have gaps.
    while not _holds_names(rows[top], rows[top + 1 :]):
        above = next((row for row in reversed(range(top)) if filled[row]), None)
        # Across an empty row, a narrow one is a title.
        fewest = min(2, filled[top] - 1) if above == top - 1 else max(3, filled[top] / 2)
        if above is None or filled[above] < fewest:
            return top, False
        top = above
    return top, True


def _holds_names(row: Sequence[str], below: Rows) -> bool:
    cells = [cell for cell in row if cell not in BLANK_MARKS]
    figures = [cell for cell in cells if is_figures(cell)]
    words = {fold_name(cell) for cell in cells if not is_figures(cell)}
    if not figures:
        others = [other for other in below if other != row]
        others = others[2:] if len(others) > 4 else others  # a second header may repeat the names
        again = sum(cell in column(others, place) for place, cell in enumerate(row))
        return bool(cells) and again <= len(cells) / 2
    if any(_USUAL_NAME.fullmatch(word) for word in words):
        return True
    if len(figures) > 3 and figures == [str(number) for number in range(len(figures))]:
        return True
    over = over_figures(row, below)
    has_id = not is_figures(row[0]) and shape_of(row[0]) in map(shape_of, column(below, 0))
    if has_id and len(figures) >= len(over) / 2:  # a case, even with a word among its numbers
        return False
    return (
        any(not cell[0].isdigit() and not is_figures(cell) for cell in over)
        or len(figures) < len(over) / 2
    )
