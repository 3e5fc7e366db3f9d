"""The cases most like one patient."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.notices import Notice


@dataclass(frozen=True, eq=False, repr=False)
class Neighbourhood:
    """Nearest first. It is shorter than asked for when no further case shares anything."""

    query_id: str
    distances: Floats
    notices: tuple[Notice, ...]
    rows: Ints
    """The neighbours' rows among the stored cases."""
    _cases: CaseBase
    tied: int = 0
    """How many cases, listed or not, are exactly as close as the last one listed."""

    def __post_init__(self) -> None:
        self.distances.flags.writeable = self.rows.flags.writeable = False

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Neighbourhood: {len(self)} cases>"

    @property
    def ids(self) -> list[str]:
        return self._cases.ids[self.rows].tolist()

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(notice.text for notice in self.notices)

    def to_frame(self) -> pd.DataFrame:
        """One row per neighbour: ``rank``, ``id``, ``distance``, then the case as it is stored."""
        lead = {"rank": np.arange(1, len(self) + 1), "id": self.ids, "distance": self.distances}
        stored = self._cases.frame.take(self.rows).reset_index(drop=True)
        stored = stored.drop(columns=[c.name for c in self._cases.schema.columns if c.packed])
        if (id_column := self._cases.schema.with_role("id")) is not None:
            stored = stored.drop(columns=id_column)
        stored = stored.rename(columns={name: f"{name} (stored)" for name in lead})
        return pd.concat([pd.DataFrame(lead), stored], axis=1)
