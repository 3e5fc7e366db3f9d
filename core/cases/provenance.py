"""What the cases keep of their reading, so that they can be corrected without their file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.notices import Notice
from casekin.storable import storable


@storable("source")
@dataclass(frozen=True, eq=False)
class Provenance:
    cells: pd.DataFrame | None = None
    """The ``column``, ``row`` and ``text`` of each cell whose value hides what was typed."""
    notes: tuple[Notice, ...] = ()
    file_notes: tuple[Notice, ...] = ()
    """Those of the notes that reading the stored cells again would not give."""
    protocol: dict[str, Any] = field(default_factory=dict)
    """The user's decisions by key. ``reading.settled.protocol_of`` gives the whole protocol."""
    unkept: int = 0
    """How many rows of the first reading did not meet ``Schema.only``."""

    @property
    def accepted(self) -> tuple[str, ...]:
        """The codes and keys of the notices that the user has chosen to leave."""
        return tuple(self.protocol.get("accept", ()))

    def take(self, rows: Ints, count: int) -> "Provenance":
        """For some of ``count`` cases. Notes may quote the others, so only open questions stay."""
        cells = self.cells
        if cells is not None:
            places = np.full(count, -1.0)
            places[rows] = np.arange(len(rows))
            cells = cells.assign(row=places[cells["row"].to_numpy(dtype=np.int64)])
            cells = cells[cells["row"] >= 0].reset_index(drop=True)
        notes, file_notes = (
            tuple(one for one in own if one.grade == "open")
            for own in (self.notes, self.file_notes)
        )
        return replace(self, cells=cells, notes=notes, file_notes=file_notes)
