"""Codes with their names and parents, as a file gave them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from casekin.arrays import Array, Ints
from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.storable import storable
from casekin.tables.text import fold


@storable("hierarchy")
@dataclass(frozen=True)
class Hierarchy:
    """A code may have several parents. It is kept whole, so that any code finds its relatives."""

    file: str
    digest: str
    codes: Array = field(compare=False, repr=False)
    names: Array = field(compare=False, repr=False)
    links: Ints = field(compare=False, repr=False)
    """Pairs of a child's and a parent's place in ``codes``."""
    former: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Codes that have been replaced, with today's."""

    @classmethod
    def of(
        cls,
        file: str,
        links: Iterable[tuple[str, str]],
        names: Mapping[str, str],
        former: Mapping[str, str] | None = None,
    ) -> "Hierarchy":
        """``links`` pair a code with a parent. A cycle is refused."""
        pairs = sorted(set(links))
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for child, parent in pairs:
            sorter.add(child, parent)
        try:
            sorter.prepare()
        except CycleError as error:
            raise CasekinError(
                f"In {file}, a code is its own ancestor: {' > '.join(error.args[1][:12])}. "
                "Remove one of these links.",
                Remedy("hierarchy"),
            ) from None
        codes = sorted({*names, *(code for pair in pairs for code in pair)})
        place = {code: number for number, code in enumerate(codes)}
        titles = [names.get(code, "") for code in codes]
        return cls(
            file,
            hashlib.sha256(repr((pairs, codes, titles)).encode()).hexdigest()[:16],
            np.array(codes, dtype=object),
            np.array(titles, dtype=object),
            np.array([[place[a], place[b]] for a, b in pairs], np.int32).reshape(-1, 2),
            dict(former or {}),
        )

    def normal(self, text: str) -> str | None:
        """The code that a code or a name stands for, in any letter case."""
        return self._spellings.get(fold(text))

    def ancestors(self, code: str) -> set[str]:
        """With the code itself."""
        found, pending = {code}, [code]
        while pending:
            new = set(self._parents.get(pending.pop(), ())) - found
            found |= new
            pending += new
        return found

    def lineage(self, code: str) -> tuple[str, ...]:
        """From the top down to the code, by each one's first parent."""
        line = [code]
        while parents := self._parents.get(line[-1]):
            line.append(parents[0])
        return tuple(reversed(line))

    @cached_property
    def name_of(self) -> dict[str, str]:
        return dict(zip(self.codes.tolist(), self.names.tolist(), strict=True))

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        parents: dict[str, list[str]] = {}
        for child, parent in self.codes[self.links].tolist():
            parents.setdefault(child, []).append(parent)
        return parents

    @cached_property
    def _spellings(self) -> dict[str, str]:
        named = {fold(name): code for code, name in self.name_of.items() if name}
        former = {fold(old): code for old, code in self.former.items()}
        return named | {fold(code): code for code in self.name_of} | former
