"""Finds the columns that a protocol names."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar

from casekin.errors import CasekinError
from casekin.tables.text import fold_name, quoted, tidy

T = TypeVar("T")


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
            for name in self._between_commas(entry):
                starting = name.endswith("*") and name not in self.names
                matches = [n for n in self.names if n.startswith(name[:-1])] if starting else []
                found += matches or [self.one(name)]
        return list(dict.fromkeys(found))

    def _between_commas(self, entry: str) -> Iterator[str]:
        """A column's own name may hold commas."""
        pieces = entry.split(",")
        if len(pieces) == 1:
            yield entry
            return
        longest = 1 + max((name.count(",") for name in self.names), default=0)
        while pieces:
            sizes = range(min(longest, len(pieces)), 1, -1)
            size = next((n for n in sizes if self.find(",".join(pieces[:n]).strip())), 1)
            name, pieces = ",".join(pieces[:size]).strip(), pieces[size:]
            if name:
                yield name

    def several(self, names: Iterable[str]) -> set[str]:
        return set(self.listed(names))

    def among(self, names: Iterable[str]) -> set[str]:
        """As ``several``, but passing over the names that mean no column."""
        entries = [part for entry in names for part in {entry, *self._between_commas(entry)}]
        starts = tuple(entry[:-1] for entry in entries if entry.endswith("*"))
        found = set(filter(None, map(self.find, entries)))
        return found | {name for name in self.names if name.startswith(starts)} if starts else found

    def keyed(self, by_name: Mapping[str, T]) -> dict[str, T]:
        """The same entries, under each column's exact name."""
        return {name: value for key, value in by_name.items() for name in self.listed([key])}
