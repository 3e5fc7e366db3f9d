"""The closest cases that did not turn out as the estimate suggests."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools
from casekin.evidence.followup import event_text, time_text
from casekin.evidence.outlooks import ClassOutlook, NumberOutlook, Outlook
from casekin.evidence.question import Question
from casekin.evidence.reasons import Reason, explain
from casekin.evidence.wording import numbers, outcome_title

_DIFFERENCES = 4


@dataclass(frozen=True)
class Counterexample:
    row: int
    similarity: float
    differences: tuple[Reason, ...]
    """Those that the distance counts, then large ones that it does not."""


def counterexamples(
    question: Question, outlook: Outlook, count: int = 3
) -> tuple[str, list[Counterexample]]:
    """What counts as another outcome, in words, and the closest cases that had it."""
    meaning, other = _other_outcome(outlook)
    other &= question.cases.target.known
    if question.allowed is not None:
        other &= question.allowed
    near = question.matcher.search(question.query, count, allowed=other)[0]
    found = []
    similarities = question.matcher.similarity(near.distances)
    for row, similarity in zip(near.rows.tolist(), similarities.tolist(), strict=True):
        reasons = explain(question.matcher, question.query, row)
        differences = (*reasons.separating, *reasons.ignored)[:_DIFFERENCES]
        found.append(Counterexample(row, similarity, differences))
    return meaning, found


def _other_outcome(outlook: Outlook) -> tuple[str, Bools]:
    cases = outlook.cases
    target, title = cases.target, outcome_title(cases)
    if isinstance(outlook, ClassOutlook):
        likeliest = outlook.likeliest
        return f"{title} other than {target.classes[likeliest]}", target.values != likeliest
    if isinstance(outlook, NumberOutlook):
        low, high = outlook.expected or outlook.interval
        return f"{title} outside {numbers(low, high)}", (target.values < low) | (
            target.values > high
        )
    time = min(outlook.horizon, outlook.curve.end)
    had = target.events & (target.values <= time)
    if outlook.curve.risk(np.array([time]))[0] <= 0.5:
        return f"{event_text(cases)} by {time_text(cases, time)}", had
    return f"no {event_text(cases)} by {time_text(cases, time)}", ~had & (target.values >= time)
