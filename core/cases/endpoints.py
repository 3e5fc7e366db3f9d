"""A file with a row for each patient and endpoint, such as recurrence and death."""

from dataclasses import dataclass

from casekin.storable import storable


@storable("endpoints")
@dataclass(frozen=True)
class Endpoints:
    """A file with a row for each patient in ``key`` and each of the ``values`` in ``column``.

    It is read as one row a patient, with each of the ``spread`` columns once for every value.
    """

    column: str
    key: str
    values: tuple[str, ...]
    spread: tuple[str, ...]
    labels: tuple[tuple[str, str], ...] = ()
    only: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """What a row must have to be read at all."""

    def wide(self, name: str, value: str) -> str:
        return f"{name} for {self.column} {value}"

    def origin(self, wide: str) -> tuple[str, str] | None:
        """The file's column and the endpoint that a column was made from."""
        pairs = ((name, value) for name in self.spread for value in self.values)
        return next((pair for pair in pairs if self.wide(*pair) == wide), None)

    def beside(self, wide: str, other: str) -> str:
        """``wide`` for the endpoint that ``other`` is of, if both are of one."""
        own, theirs = self.origin(wide), self.origin(other)
        return self.wide(own[0], theirs[1]) if own and theirs else wide

    def title(self, value: str) -> str:
        worded = len(value) > 1 and any(map(str.isalpha, value))
        return dict(self.labels).get(value) or (value if worded else f"{self.column} {value}")
