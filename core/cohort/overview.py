"""Each group in a few words, worked out once for a grouping."""

from dataclasses import dataclass

from casekin.arrays import Bools, Ints
from casekin.cohort.characteristics import Characteristics, characterise
from casekin.cohort.grouping import Grouping
from casekin.progress import Progress, silent

_NAMED_TRAITS = 3


@dataclass(frozen=True, eq=False)
class GroupSummary:
    number: int
    rows: Ints
    described: Characteristics
    description: str


def summarise_groups(
    grouping: Grouping, among: Bools | None = None, progress: Progress = silent
) -> list[GroupSummary]:
    """Only the cases ``among`` count, here and in the rest. A group with none is left out."""
    summaries = []
    for number in grouping.numbers:
        rows = grouping.members(number)
        rows = rows if among is None else rows[among[rows]]
        if len(rows):
            described = characterise(grouping.space, rows, among)
            traits = ", ".join(trait.brief for trait in described.traits[:_NAMED_TRAITS])
            description = grouping.rules[number - 1] if grouping.rules else traits
            summaries.append(GroupSummary(number, rows, described, description))
        progress(number / len(grouping.numbers))
    return summaries
