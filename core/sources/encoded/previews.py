"""The previews of a column of scans, which go wherever their cases go."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from casekin.arrays import Array, Ints
from casekin.cases.attachments import Attachment, Attachments, of_kind
from casekin.sources.scans.previews import Preview, stub_of, whole_of
from casekin.storable import storable


class _Shelved:
    """A field that is given and read whole, as for saving, but of which only stubs are held."""

    def __get__(self, previews: "Previews | None", _: type) -> Array:
        if previews is None:
            raise AttributeError("the field has no default")
        return np.array(list(map(whole_of, previews.stubs)), dtype=object)

    def __set__(self, previews: "Previews", cells: Array) -> None:
        vars(previews)["cells"] = np.array(list(map(stub_of, cells)), dtype=object)


@storable("previews")
@dataclass(frozen=True, eq=False, repr=False)
class Previews(Attachment):
    cells: _Shelved = _Shelved()
    """For each row, a ``Preview`` as text, or None."""

    @property
    def stubs(self) -> Array:
        """``cells`` without their pictures, which ``Preview.of`` fetches."""
        return vars(self)["cells"]

    def __getitem__(self, row: int) -> Preview:
        return Preview.of(self.stubs[row])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cells,)  # another process has another shelf

    def take(self, rows: Ints) -> Self:
        return type(self)(np.append(self.stubs, np.array([None]))[rows])

    def updated(self, further: Self) -> Self:
        """A scan that could not be measured leaves the stored one, as it leaves its measures."""
        cells = self.stubs.copy()
        for row, cell in enumerate(further.stubs):
            if cell and not (cells[row] and further[row].problem):
                cells[row] = cell
        return type(self)(cells)


@dataclass(frozen=True, eq=False)
class Notes(Attachment):
    """New patients' notes, for an answer to quote. Stored cases have theirs in the frame."""

    cells: Array

    def take(self, rows: Ints) -> Self:
        return type(self)(np.append(self.cells, np.array([""], dtype=object))[rows])

    def updated(self, further: Self) -> Self:
        return type(self)(np.where(further.cells == "", self.cells, further.cells))


def note_key(source: str) -> str:
    return f"note:{source}"


def note_in(attachments: Attachments, source: str) -> str | None:
    notes = attachments.get(note_key(source))
    return notes.cells[0] if isinstance(notes, Notes) else None


def key_of(source: str) -> str:
    return f"image:{source}"


def single(source: str, preview: Preview) -> Attachments:
    return {key_of(source): Previews(np.array([preview.text], dtype=object))}


def preview_in(attachments: Attachments, source: str, row: int = 0) -> Preview:
    previews = attachments.get(key_of(source))
    return previews[row] if isinstance(previews, Previews) else Preview()


def same_scan(stored: Attachments, own: Attachments) -> Ints:
    """The stored rows that have the very picture of one of a patient's scans."""
    rows: list[int] = []
    for key, previews in of_kind(own, Previews).items():
        preview, others = previews[0], of_kind(stored, Previews).get(key)
        if preview.picture and others:
            starts = tuple(Preview(one.picture).text[:-1] for one in (preview, preview.stub()))
            rows += [
                row for row, cell in enumerate(others.stubs) if (cell or "").startswith(starts)
            ]
    return np.unique(np.array(rows, dtype=np.int64))
