"""What the user has said about a table. Whatever is left open is worked out from the cells."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from casekin.errors import CasekinError
from casekin.tables.text import fold_name, quoted, tidy


@dataclass(frozen=True)
class Choices:
    """An ``id`` or ``patient`` of ``""`` means none, where None leaves it to be detected.

    ``missing`` gives marks for a blank by column, or under ``""`` for all columns. ``views`` gives
    columns, or patterns with ``*``, by view. ``spans`` gives a new column's two dates and its unit.
    """

    id: str | None = None
    patient: str | None = None
    outcome: str | None = None
    time: str | None = None
    event: tuple[str, str] | None = None
    ignore: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    as_typed: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    decimal: str | None = None
    dates: str | None = None
    views: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    spans: Mapping[str, tuple[str, str, str]] = field(default_factory=dict)


def missing_marks(entries: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """``Choices.missing`` from entries such as ``999`` and ``chol=0``."""
    marks: dict[str, tuple[str, ...]] = {}
    for entry in entries:
        column, _, mark = entry.rpartition("=")
        marks[column] = (*marks.get(column, ()), mark.strip())
    return marks


class Finder:
    """Finds the column that the user means, whatever the case and with or without its view."""

    def __init__(self, source: str, names: Collection[str]) -> None:
        self.source = source
        self.names = names

    def find(self, name: str) -> str | None:
        if name in self.names:
            return name
        wanted = fold_name(tidy(name))
        found = [known for known in self.names if fold_name(known) == wanted] or [
            known for known in self.names if fold_name(known.partition(":")[2]) == wanted
        ]
        if len(found) > 1 and wanted:
            raise CasekinError(
                f'In {self.source}, "{name}" could be {quoted(found)}. Give the name in full.'
            )
        return found[0] if found and wanted else None

    def one(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            close = difflib.get_close_matches(name, list(self.names)[:5000], n=1)
            hint = f'Did you mean "{close[0]}"? ' if close else ""
            raise CasekinError(
                f'{self.source} has no column "{name}". {hint}'
                f"Its columns are {quoted(self.names, 12)}."
            )
        return found

    def several(self, names: Iterable[str]) -> set[str]:
        """Each entry is a name, names between commas, or the start of names followed by ``*``."""
        found = set()
        for entry in names:
            whole = "," not in entry or self.find(entry)
            for name in [entry] if whole else filter(None, map(str.strip, entry.split(","))):
                starting = name.endswith("*") and name not in self.names
                matches = [n for n in self.names if n.startswith(name[:-1])] if starting else []
                found.update(matches or [self.one(name)])
        return found
