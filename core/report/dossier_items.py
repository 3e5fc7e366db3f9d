"""The dossier's unit: one item of TRIPOD+AI (Collins et al. 2024), in Casekin's own words."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from casekin.report.pictures import Picture
from casekin.report.validation_tables import Rows, header_of


@dataclass(frozen=True)
class ItemTable:
    rows: Rows
    title: str = ""
    note: str = ""

    @property
    def header(self) -> list[str]:
        return header_of(self.rows)


@dataclass(frozen=True)
class Item:
    number: str
    title: str
    lines: Sequence[str] = ()
    """An empty one is skipped."""
    ask: str = ""
    """What only the user can say."""
    warnings: Sequence[str] = ()
    tables: Sequence[ItemTable] = ()
    pictures: Sequence[Picture] = ()
    closing: Sequence[str] = ()
    """A paragraph below the warnings and the tables."""
    listed: bool = False
    """Whether the lines are a list, and no paragraph."""
    drawing: Markup | None = None
