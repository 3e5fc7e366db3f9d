"""What is known of a sheet before its values are read: its size, and what it shows beyond them.

Calamine reads no formats and knows no limits, so each kind of workbook is walked beside it.
"""

import io
import re
import shutil
import zipfile
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from casekin.arrays import Bools, Ints
from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.tables.limits import SizeTally
from casekin.tables.text import quoted

Cell: TypeAlias = tuple[int, int]

_BUILT_IN_PERCENTAGES = {9, 10}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].')
_FEW_CELLS = 1_000_000
_MOST_STRAYS = 20


@dataclass
class Survey:
    """Rows and columns count from 0. ``merged`` holds the first and last cell of each range.

    ``member`` is the sheet's file in the archive, and ``cuts`` are the bytes of its stray cells.
    """

    name: str
    tally: SizeTally
    member: str = ""
    percentages: set[Cell] = field(default_factory=set)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    cuts: list[tuple[int, int]] = field(default_factory=list)
    notes: tuple[Notice, ...] = ()
    _places: "array[int]" = field(default_factory=lambda: array("q"))
    _size: int = 0

    def add(self, row: int, column: int, text: int = 0, start: int = 0, end: int = 0) -> None:
        """A filled cell, with the length of its text and its place among the member's bytes."""
        self._places.extend((row, column, start, end))
        self._size += text

    def counted(self) -> "Survey":
        """Adds the sheet's rectangle to the tally, as it is without any stray cells."""
        self.tally.add(size=self._size)
        places = np.frombuffer(self._places, np.int64).reshape(-1, 4)
        self._places = array("q")
        if len(places) and self.member and is_sparse(*_shape(places), len(places)):
            stray = _far_out(places[:, 0]) | _far_out(places[:, 1])
            # Several cells in a row may be a case.
            if stray.any() and np.unique(places[stray, 0], return_counts=True)[1].max() < 3:
                self._leave_out(places[stray])
                places = places[~stray]
        if len(places):
            rows, columns = _shape(places)
            if is_sparse(rows, columns, len(places)) and not self.tally.has_room(rows * columns):
                raise self._stretched(places)
            self.tally.add_table(rows, columns)
        return self

    def _leave_out(self, places: Ints) -> None:
        self.cuts = sorted({(start, end) for _, _, start, end in places.tolist()})
        cells = quoted(reference(row, column) for row, column, _, _ in places.tolist())
        text = f'Left out what lies far outside the table in the sheet "{self.name}": {cells}.'
        self.notes = (Notice("stray-cells", text, grade="safe"),)

    def _stretched(self, places: Ints) -> CasekinError:
        out = places[:, :2] / (np.median(places[:, :2], axis=0) + 1)
        row, column = places[out.max(axis=1).argmax(), :2].tolist()
        return CasekinError(
            f'{self.tally.name} is too large: the sheet "{self.name}" is mostly empty, but reaches '
            f"to the cell {reference(row, column)}. Delete whatever lies outside the table."
        )


def is_sparse(rows: int, columns: int, filled: int) -> bool:
    return rows * columns > max(_FEW_CELLS, 4 * filled)


def without_strays(data: bytes, surveys: Iterable[Survey]) -> bytes:
    cuts: dict[str, list[tuple[int, int]]] = {}
    for survey in surveys:
        cuts.setdefault(survey.member, []).extend(survey.cuts)
    if not any(cuts.values()):
        return data
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in dict.fromkeys(old.namelist()):
            with old.open(name) as source, new.open(name, "w", force_zip64=True) as target:
                for start, end in cuts.get(name, ()):
                    target.write(source.read(start - source.tell()))
                    source.read(end - start)
                shutil.copyfileobj(source, target)
    return out.getvalue()


def percentage_styles(formats: Iterable[int], codes: dict[int, str]) -> set[int]:
    """``formats`` has each style's number format, and ``codes`` the workbook's own formats."""
    # A sign in quotes or behind a backslash is only shown, and does not scale the number.
    own = {key for key, code in codes.items() if "%" in _LITERALS.sub("", code)}
    wanted = own | (_BUILT_IN_PERCENTAGES - codes.keys())
    return {style for style, key in enumerate(formats) if key in wanted}


def reference(row: int, column: int) -> str:
    """As a spreadsheet names the cell: A1 for 0, 0."""
    letters = ""
    while column >= 0:
        letters, column = chr(65 + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _shape(places: Ints) -> tuple[int, int]:
    return int(places[:, 0].max()) + 1, int(places[:, 1].max()) + 1


def _far_out(places: Ints) -> Bools:
    """The last few, if they are more than twice as far from the corner as all the others."""
    last = np.sort(places)[-min(_MOST_STRAYS, (len(places) - 1) // 2) - 1 :]
    gaps = np.flatnonzero(last[1:] > 2 * last[:-1] + 10)
    return places > last[gaps[0] if len(gaps) else -1]
