"""One list from numbered columns, such as ``diag_1`` to ``diag_3``."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from casekin.cases.codes.coding import UNFILLED
from casekin.cases.derived.base import Formula
from casekin.storable import storable


@storable("gathered")
@dataclass(frozen=True)
class Gathered(Formula):
    """Each code keeps its column's place, so a second diagnosis never passes for the main one."""

    names: tuple[str, ...]

    @property
    def sources(self) -> tuple[str, ...]:
        return self.names

    @property
    def description(self) -> str:
        return f"the codes of {self.names[0]} to {self.names[-1]}"

    def apply(self, *sources: pd.Series) -> Any:
        rows = zip(*(cells.tolist() for cells in sources), strict=True)
        return pd.array([_listed(list(row)) for row in rows], dtype="str")

    def part_of(self, cell: str, name: str) -> str:
        """What the column ``name`` gave to a list."""
        return self._parts(cell)[self.names.index(name)] or ""

    def with_part(self, cell: str, name: str, value: Any) -> str | None:
        parts = self._parts(cell)
        parts[self.names.index(name)] = value
        return _listed(parts)

    def _parts(self, cell: str) -> list[Any]:
        parts = [part.strip() for part in cell.split(";")] + [""] * len(self.names)
        return [None if part in ("", UNFILLED) else part for part in parts]


def _listed(cells: list[Any]) -> str | None:
    while cells and not isinstance(cells[-1], str):
        cells.pop()
    return "; ".join(cell if isinstance(cell, str) else UNFILLED for cell in cells) or None
