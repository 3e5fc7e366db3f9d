"""Finds the row of column names among the first rows of a sheet or a text file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from casekin.errors import CasekinError
from casekin.tables.table import Declared, Layout, Note
from casekin.tables.text import BLANK_MARKS, counted, fold_name, is_figures, quoted, tidy

Rows = Sequence[Sequence[str]]

_HEAD_ROWS = 60
_COLUMNS_JUDGED = 300
_USUAL_NAME = re.compile(r"(.* )?(id|class|outcome|label|name|sample|gene|patient|case)")
_UNIT = re.compile(r"[(\[].*[)\]]|.*[/%°].*|[-–—]|[kmcµnd]?[glm]|mmHg|bpm|years?|months?|days?")
_ORANGE_KINDS = {
    **dict.fromkeys(["c", "continuous"], "number"),
    **dict.fromkeys(["d", "discrete"], "category"),
    **dict.fromkeys(["s", "string", "text"], "text"),
    **dict.fromkeys(["t", "time", ""], ""),
}
_ORANGE_ROLES = {
    **dict.fromkeys(["c", "class"], "outcome"),
    **dict.fromkeys(["m", "meta", "i", "ignore", "w", "weight"], "shown"),
    "": "",
}


@dataclass(frozen=True)
class Header:
    """``start`` is the index of the first row of cases. With no header, ``names`` is empty."""

    names: Sequence[str]
    start: int
    declared: Sequence[Declared] = ()
    notes: tuple[Note, ...] = ()


def head_rows(layout: Layout) -> int:
    """How many rows ``find_header`` wants to see."""
    return max(_HEAD_ROWS, (layout.header or 0) + 1)


def find_header(name: str, head: Rows, layout: Layout) -> Header:
    if layout.header is not None:
        if not 0 <= layout.header <= len(head):
            raise CasekinError(f"{name} has no row {layout.header} to take column names from.")
        return Header(head[layout.header - 1] if layout.header else (), layout.header)
    if not any(tidy(cell) for row in head for cell in row[:_COLUMNS_JUDGED]):
        raise CasekinError(f"{name} is empty at the top. Save the table again from its first row.")
    rows = [[tidy(cell) for cell in row[:_COLUMNS_JUDGED]] for row in head]
    return _cbioportal(head) or _orange(head) or _typed_by_hand(head, rows, layout.expected)


def _cbioportal(head: Rows) -> Header | None:
    """Four ``#`` rows give each column's label, description, type and priority."""
    if len(head) < 5 or not all(row and row[0].startswith("#") for row in head[:4]):
        return None
    if not {cell.lstrip("#") for cell in head[2]} <= {"STRING", "NUMBER", "BOOLEAN", ""}:
        return None
    declared = [
        Declared("" if kind.endswith("NUMBER") else "words", label=label.lstrip("#"))
        for label, kind in zip(head[0], head[2], strict=False)
    ]
    note = Note("Read as a cBioPortal clinical file, with its labels and types.", "header")
    return Header(head[4], 5, declared, (note,))


def _orange(head: Rows) -> Header | None:
    """Below the names come a row of types, or of a category's values, and a row of roles."""
    if len(head) < 4 or not any(head[1]):
        return None
    kinds = [_ORANGE_KINDS.get(cell, "category" if " " in cell else None) for cell in head[1]]
    flags = ([word for word in cell.split() if "=" not in word] or [""] for cell in head[2])
    roles = [_ORANGE_ROLES.get(words[0]) for words in flags]
    if None in kinds or None in roles or not set(head[1]) & (_ORANGE_KINDS.keys() - {""}):
        return None
    if all(roles) and set(head[2]) <= set("cmiw"):  # cases whose values are single letters
        return None
    roles += [""] * (len(kinds) - len(roles))
    declared = [Declared(k or "", r or "") for k, r in zip(kinds, roles, strict=False)]
    note = Note("Read as an Orange table, with its types and roles.", "header")
    return Header(head[0], 3, declared, (note,))


def _typed_by_hand(head: Rows, rows: Rows, expected: frozenset[str]) -> Header:
    known = [sum(fold_name(cell) in expected for cell in row) for row in rows] if expected else [0]
    # Names that run down the side are those of a table with its cases in columns.
    if max(known) > 1 or sum(known) == 1:
        top, named = known.index(max(known)), True
    elif expected and sum(map(any, rows)) == 1:  # one pasted row
        top, named = [any(row) for row in rows].index(True), False
    else:
        top, named = _top_row(rows)

    header = Header(head[top], top + 1)
    if not named:
        text = "There is no row of column names, so the columns are numbered."
        header = Header((), top, notes=(Note(text, "header"),))
    elif top + 2 < len(rows) and _holds_units(rows[top + 1], rows[top + 2 :]):
        units = [Declared(unit=tidy(cell).strip("()[]-–—")) for cell in head[top + 1]]
        note = Note(f"Row {top + 2} was read as the columns' units.", "header")
        header = Header(head[top], top + 2, units, (note,))

    titles = [next(filter(None, row)) for row in rows[:top] if any(row)]
    if titles:
        text = f"Skipped {counted(len(titles), 'row')} above the table: {quoted(titles, 2)}."
        header = replace(header, notes=(Note(text, "header"), *header.notes))
    return header


def _top_row(rows: Rows) -> tuple[int, bool]:
    """The table's first row, and whether it holds names. Titles are narrower than the table."""
    filled = [sum(map(bool, row)) for row in rows]
    corner = [len(row) > 1 and not row[0] and bool(row[1]) for row in rows]
    top = next(i for i in range(len(rows)) if filled[i] + corner[i] >= 0.75 * max(filled))
    # A wide row of values may follow names or cases that have gaps.
    while not _holds_names(rows[top], rows[top + 1 :]):
        if top == 0 or filled[top - 1] < min(2, filled[top] - 1) or not filled[top - 1]:
            return top, False
        top -= 1
    # Names repeat in a row that groups the columns below it.
    if top + 2 < len(rows):
        upper, lower = (list(filter(None, row)) for row in rows[top : top + 2])
        groups = len(set(upper)) < len(set(lower)) == len(lower) >= len(upper)
        if groups and _words_over_figures(rows[top + 1], rows[top + 2 :]):
            return top + 1, True
    return top, True


def _holds_names(row: Sequence[str], below: Rows) -> bool:
    cells = [cell for cell in row if cell not in BLANK_MARKS]
    figures = [cell for cell in cells if is_figures(cell)]
    words = {fold_name(cell) for cell in cells if not is_figures(cell)}
    if not figures:
        others = [other for other in below if other != row]
        again = sum(cell in _column(others, place) for place, cell in enumerate(row))
        return bool(cells) and again <= len(cells) / 2
    if any(_USUAL_NAME.fullmatch(word) for word in words):
        return True
    if len(figures) > 3 and figures == [str(number) for number in range(len(figures))]:
        return True
    over = [cell for cell in _over_figures(row, below) if cell not in BLANK_MARKS]
    return (
        any(not cell[0].isdigit() and not is_figures(cell) for cell in over)
        or len(figures) < len(over) / 2
    )


def _holds_units(row: Sequence[str], below: Rows) -> bool:
    cells = [cell for cell in row if cell not in BLANK_MARKS]
    units = [cell for cell in cells if _UNIT.fullmatch(cell)]
    # A case that has only gaps has an id beside its dashes.
    dashes = sum(not cell.strip("-–—") for cell in cells)
    is_case = 0 < dashes == len(units) < len(cells) or any(map(str.isdigit, "".join(row[:1])))
    return len(units) > len(cells) / 2 and not is_case and _words_over_figures(row, below)


def _words_over_figures(row: Sequence[str], below: Rows) -> bool:
    over = [cell for cell in _over_figures(row, below) if cell not in BLANK_MARKS]
    return bool(over) and not any(cell[0].isdigit() or is_figures(cell) for cell in over)


def _over_figures(row: Sequence[str], below: Rows) -> list[str]:
    """The cells of ``row`` that stand over a column of numbers or dates."""
    columns = ((cell, _column(below, place)) for place, cell in enumerate(row))
    return [cell for cell, rest in columns if sum(map(is_figures, rest)) > 0.8 * len(rest)]


def _column(rows: Rows, place: int) -> list[str]:
    return [row[place] for row in rows[:20] if place < len(row) and row[place] not in BLANK_MARKS]
