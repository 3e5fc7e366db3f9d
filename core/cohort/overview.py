"""Each group in a few words, worked out once for a grouping."""

from dataclasses import dataclass

from casekin.cohort.fates import Fates, compare_fates
from casekin.cohort.grouping import Grouping
from casekin.cohort.portrait import Portrait, portray
from casekin.progress import Progress, silent

_NAMED_TRAITS = 3


@dataclass(frozen=True, eq=False)
class GroupSummary:
    number: int
    cases: int
    portrait: Portrait
    fates: Fates
    description: str


def summarise_groups(grouping: Grouping, progress: Progress = silent) -> list[GroupSummary]:
    summaries = []
    for number in grouping.numbers:
        members = grouping.members(number)
        portrait = portray(grouping.atlas, members)
        fates = compare_fates(grouping.atlas.matcher.cases, portrait)
        traits = ", ".join(trait.brief for trait in portrait.traits[:_NAMED_TRAITS])
        description = grouping.rules[number - 1] if grouping.rules else traits
        summaries.append(GroupSummary(number, len(members), portrait, fates, description))
        progress(number / len(grouping.numbers))
    return summaries
