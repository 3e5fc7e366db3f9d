"""A titled table of words, which the command, the page and a report each lay out in their way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Section:
    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def narrowed(self, columns: int) -> "Section":
        lines = [line[:columns] for line in self.lines]
        return replace(self, header=self.header[:columns], lines=lines)

    def __str__(self) -> str:
        table = [self.header, *self.lines] if self.lines else []
        widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
        lines = ("  " + "  ".join(map(str.ljust, line, widths)).rstrip() for line in table)
        return "\n".join([self.title, *lines, *(f"  {note}" for note in self.notes if note)])


def as_text(opening: Sequence[str], sections: Sequence[Section]) -> str:
    return "\n\n".join(["\n".join(opening), *map(str, sections)])
