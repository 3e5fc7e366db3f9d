"""What the cases keep of their file, so that they can be corrected without it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.notices import Notice
from casekin.storable import storable


@storable("source")
@dataclass(frozen=True, eq=False)
class Source:
    """``cells`` has the ``column``, ``row`` and ``text`` of cells whose value doesn't show them."""

    cells: pd.DataFrame | None = None
    notes: tuple[Notice, ...] = ()
    file_notes: tuple[Notice, ...] = ()
    """Those of the notes that reading the stored cells again would not give."""
    settled: tuple[str, ...] = ()

    def take(self, rows: Ints, count: int) -> "Source":
        """For some of ``count`` cases. The notes go, as they may quote the others."""
        cells = self.cells
        if cells is not None:
            places = np.full(count, -1.0)
            places[rows] = np.arange(len(rows))
            cells = cells.assign(row=places[cells["row"].to_numpy(dtype=np.int64)])
            cells = cells[cells["row"] >= 0].reset_index(drop=True)
        return replace(self, cells=cells, notes=(), file_notes=())
