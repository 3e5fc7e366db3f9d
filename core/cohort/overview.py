"""Each group in a few words, worked out once for a grouping."""

from dataclasses import dataclass

from casekin.cohort.characteristics import Characteristics, characterise
from casekin.cohort.grouping import Grouping
from casekin.cohort.outcome_table import OutcomeTable, outcome_table
from casekin.progress import Progress, silent

_NAMED_TRAITS = 3


@dataclass(frozen=True, eq=False)
class GroupSummary:
    number: int
    cases: int
    described: Characteristics
    outcomes: OutcomeTable
    description: str


def summarise_groups(grouping: Grouping, progress: Progress = silent) -> list[GroupSummary]:
    summaries = []
    for number in grouping.numbers:
        members = grouping.members(number)
        described = characterise(grouping.space, members)
        outcomes = outcome_table(grouping.space.matcher.cases, described)
        traits = ", ".join(trait.brief for trait in described.traits[:_NAMED_TRAITS])
        description = grouping.rules[number - 1] if grouping.rules else traits
        summaries.append(GroupSummary(number, len(members), described, outcomes, description))
        progress(number / len(grouping.numbers))
    return summaries
