"""What each column is and what it is used for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from casekin.cases.outcomes import Outcome
from casekin.storable import storable

Kind = Literal["number", "category", "date", "text"]
Role = Literal["feature", "id", "patient", "outcome", "shown"]


@storable("column")
@dataclass(frozen=True)
class Column:
    """One column. Only a ``feature`` is matched on, and text is never a feature."""

    name: str
    kind: Kind
    role: Role = "feature"
    view: str = ""
    label: str = ""
    unit: str = ""

    @property
    def title(self) -> str:
        """The column as a clinician reads it."""
        label = self.label or self.name
        return f"{label} ({self.unit})" if self.unit else label


@storable("schema")
@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    outcome: Outcome | None = None

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def features(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "feature")

    @cached_property
    def views(self) -> tuple[str, ...]:
        """The features' views by name; features with no view share the view ``""``."""
        return tuple(sorted({column.view for column in self.features}))

    def with_role(self, role: Role) -> str | None:
        """The name of the first column that has ``role``."""
        return next((column.name for column in self.columns if column.role == role), None)
