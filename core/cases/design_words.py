"""How the design was allowed for, in sentences that the answer, the page and the dossier share."""

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import duration_text
from casekin.cases.treatment import options_of
from casekin.tables.text import counted


def entry_words(cases: CaseBase) -> str:
    target = cases.target
    if target.entries is None or not len(late := target.entries[target.entries > 0]):
        return ""
    return (
        f"{counted(len(late), 'case')} came under observation late (median "
        f"{duration_text(cases, float(np.median(late)))}), and count only from then. "
        f"{unobserved_words(cases)}"
    ).rstrip()


def unobserved_words(cases: CaseBase) -> str:
    target = cases.target
    if target.entries is None or not (first := float(target.entries[target.known].min())):
        return ""
    return (
        f"Nobody was observed before {duration_text(cases, first)}, so risks are for patients "
        "still free of the event then."
    )


def closing_words(cases: CaseBase) -> str:
    design, timeline = cases.schema.design, cases.timeline
    if timeline.followed_until is None:
        return ""
    until = design.closed_on or f'"{design.followed_until}"'
    text = f"Whoever had no event by {until} counts as free of it until then."
    if cut := int((timeline.recorded.events & ~timeline.followed.events).sum()):
        text += f" That leaves out {counted(cut, 'later event')}."
    return text


def weight_words(cases: CaseBase) -> str:
    if (weights := cases.timeline.weights) is None:
        return ""
    return (
        f'Estimates and the cohort\'s figures are weighted by "{cases.schema.design.weight}", and '
        f"so describe the population that was sampled (the weights add up to {weights.sum():,.0f})."
        " Counts of cases, and the list of similar cases, are those of the sample."
    )


def landmark_words(cases: CaseBase) -> str:
    cases = cases.as_learned
    if not (cases.schema.treatment and (landmark := options_of(cases).landmark)):
        return ""
    time = duration_text(cases, landmark.time)
    return (
        f"The treatment started late, so options are compared from a landmark at {time}, the "
        "median start. The figures are for patients still free of the event then, by what they had "
        f"started by then. That leaves out {counted(int(landmark.ended.sum()), 'case')} whose "
        f"follow-up had ended, and {landmark.later.sum():,} who started later do not count beyond "
        "their start."
    )
