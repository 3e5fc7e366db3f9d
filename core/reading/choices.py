"""What the user has said about a table. Whatever is left open is worked out from the cells."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from casekin.cases.stated import Also, Endpoints, Treatment
from casekin.errors import CasekinError
from casekin.sources.records.timing import TimeChoices
from casekin.tables.text import fold_name, quoted, tidy

T = TypeVar("T")


@dataclass(frozen=True)
class Choices:
    """An ``id`` or ``patient`` of ``""`` means none, where None leaves it to be detected.

    ``missing`` gives marks for a blank by column, or under ``""`` for all columns. ``views`` gives
    columns, or patterns with ``*``, by view. ``spans`` gives a new column's start, ends and unit.
    ``event`` is the status column with the values that are the event, or with none, a column that
    is filled in for the event. ``ordered`` gives levels from low to high, or none to work them out.
    ``settled`` lists the questions that the user has chosen to leave.
    """

    id: str | None = None
    patient: str | None = None
    outcome: str | None = None
    time: tuple[str, ...] = ()
    time_unit: str = ""
    event: tuple[str, tuple[str, ...]] | None = None
    ignore: tuple[str, ...] = ()
    match: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    as_typed: tuple[str, ...] = ()
    split: tuple[str, ...] = ()
    ordered: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    only: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    missing: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    decimal: str | None = None
    decimals: Mapping[str, str] = field(default_factory=dict)
    dates: str | None = None
    views: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    spans: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    references: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    event_name: str = ""
    competing: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    settled: tuple[str, ...] = ()
    timing: TimeChoices = field(default_factory=TimeChoices)
    also: tuple[Also, ...] = ()
    endpoints: Endpoints | None = None
    treatment: Treatment | None = None

    def reads_like(self, other: "Choices") -> bool:
        """Whether the two differ only in what changes no value and no role."""
        words = ("labels", "levels", "references", "event_name", "competing", "known", "settled")
        return replace(self, **{name: getattr(other, name) for name in words}) == other


def missing_marks(entries: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """``Choices.missing`` from entries such as ``999`` and ``chol=0``."""
    marks: dict[str, tuple[str, ...]] = {}
    for entry in entries:
        column, _, mark = entry.rpartition("=")
        marks[column] = (*marks.get(column, ()), mark.strip())
    return marks


class Finder:
    """Finds the column that the user means, whatever the case and with or without its view.

    ``exact`` is for names chosen on a page, where a choice may outlive a derived column.
    """

    def __init__(self, source: str, names: Collection[str], exact: bool = False) -> None:
        self.source = source
        self.names = names
        self.exact = exact

    def find(self, name: str) -> str | None:
        if name in self.names:
            return name
        if self.exact:
            return None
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

    def listed(self, names: Iterable[str]) -> list[str]:
        """Each entry is a name, names between commas, or the start of names followed by ``*``."""
        if self.exact:
            return [name for name in names if name in self.names]
        found = []
        for entry in names:
            whole = "," not in entry or self.find(entry)
            for name in [entry] if whole else filter(None, map(str.strip, entry.split(","))):
                starting = name.endswith("*") and name not in self.names
                matches = [n for n in self.names if n.startswith(name[:-1])] if starting else []
                found += matches or [self.one(name)]
        return list(dict.fromkeys(found))

    def several(self, names: Iterable[str]) -> set[str]:
        return set(self.listed(names))

    def among(self, names: Iterable[str]) -> set[str]:
        """As ``several``, but passing over the names that mean no column."""
        entries = [part for entry in names for part in {entry, *map(str.strip, entry.split(","))}]
        starts = tuple(entry[:-1] for entry in entries if entry.endswith("*"))
        found = set(filter(None, map(self.find, entries)))
        return found | {name for name in self.names if name.startswith(starts)} if starts else found

    def keyed(self, by_name: Mapping[str, T]) -> dict[str, T]:
        """The same entries, under each column's exact name."""
        return {name: value for key, value in by_name.items() for name in self.listed([key])}
