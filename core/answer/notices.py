"""Everything that a reader should know before relying on an answer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from casekin.answer.comparisons import disagreement
from casekin.answer.outcomes import on_other_outcomes
from casekin.answer.sensitivity import blank_that_matters, blanks_of
from casekin.cases.design_words import unobserved_words, weight_words
from casekin.evidence.explain.reasons import feature_title
from casekin.evidence.lists.checking import list_notices, lists_of
from casekin.notices import Notice
from casekin.retrieval.queries import listed as some_of

if TYPE_CHECKING:
    from casekin.answer.answer import Answer

NO_SKILL = (
    "On held-out stored cases, the estimate foretold the outcome no better than the whole cohort "
    "did. Read any difference from the cohort as chance."
)
_NO_SKILL_IN_LISTS = (
    "On held-out stored cases, a count of what happened to the ten most similar cases did not "
    "clearly foretell the outcome. Don't read the listed cases' outcomes as a forecast."
)
_NAMELESS = {
    "already-stored": "This patient is already stored. Their own cases are left out.",
    "same-id": "A stored case has this patient's id, but clearly other values. Check the id.",
}
_THIN = 2 / 3  # of the patient's filled fields
_SHARED = 0.5  # of the cases shown, beyond the cohort's share that lacks a field
_SAMPLE = 1000
_LARGE_TIE = 3  # cases left off the list, though as close as the last one on it


def notices_of(answer: "Answer") -> tuple[Notice, ...]:
    """Those on the patient as entered, on the estimate, on the list, and on the cohort."""
    found = (
        *answer.summary.questions,
        *list_notices(lists_of(answer.matcher, answer.basis.calibration), answer.cases),
        *answer.neighbours.notices,
        *_on_rules(answer),
        *_on_estimate(answer),
        *_on_list(answer),
        *answer.basis.notices,
        *on_other_outcomes(answer),
        *(answer.compared.notices() if answer.compared else ()),
    )
    return tuple(dict.fromkeys(found))


def nameless(notice: Notice) -> str:
    """Its text, without the id of a patient or a case."""
    return _NAMELESS.get(notice.code, notice.text)


def _on_rules(answer: "Answer") -> Iterator[Notice]:
    schema = answer.cases.schema
    for rule in answer.question.rules:
        if rule not in answer.applied:
            yield Notice(
                "rule-not-applied",
                f"Not applied: {rule.told(schema)}. The patient has no usable value there.",
            )


def _on_estimate(answer: "Answer") -> Iterator[Notice]:
    if not answer.summary.has_outcome or answer.summary.precedent.impossible:
        return
    if answer.summary.questions:
        return
    if text := disagreement(answer):
        yield Notice("views-disagree", text)
    if answer.statement is None:
        if first := [feature_title(answer.matcher, feature) for feature in blanks_of(answer)[:3]]:
            text = f"The blanks that the matching relies on most: {', '.join(first)}."
            yield Notice("fill-first", text)
        return
    lists = lists_of(answer.matcher, answer.basis.calibration)
    unskilled = [NO_SKILL] * (not answer.summary.skilled)
    unskilled += [_NO_SKILL_IN_LISTS] * (lists is None or not lists.foretells())
    if unskilled:
        yield Notice("no-skill", " ".join(unskilled))
    yield from answer.statement.notices()
    if text := weight_words(answer.cases):
        yield Notice("weighted", text)
    if text := unobserved_words(answer.cases):
        yield Notice("entered-late", text)
    if text := blank_that_matters(answer):
        yield Notice("blank-matters", text)


def _on_shared_blanks(answer: "Answer") -> Iterator[Notice]:
    """Trees sort two blanks into one leaf, as their papers have it."""
    matcher, lacking = answer.matcher, np.flatnonzero(np.isnan(answer.query.codes[0]))
    if not (matcher.distance.has_trees and len(lacking)):
        return
    shown = np.isnan(matcher.codes[np.ix_(answer.neighbours.rows, lacking)]).mean(axis=0)
    sample = matcher.codes[:: 1 + len(matcher.codes) // _SAMPLE, lacking]
    if len(shared := lacking[shown - np.isnan(sample).mean(axis=0) >= _SHARED]):
        names = some_of(list(dict.fromkeys(feature_title(matcher, one) for one in shared)))
        yield Notice(
            "shared-blanks",
            f"Most of the closest cases lack {names}, as the patient does. This distance takes "
            "that for a likeness, though the values may only be unknown. The default one does not.",
        )


def _on_list(answer: "Answer") -> Iterator[Notice]:
    near, wanted = answer.neighbours, answer.question.k
    if not len(near):
        yield Notice("few-cases", "No case can be listed: none matches the patient.")
        return
    if len(near) < wanted:
        yield Notice(
            "few-cases",
            f"Only {len(near)} of the {wanted} cases asked for can be listed: no other case "
            "matches.",
        )
    listed = int((near.distances == near.distances[-1]).sum())
    if near.tied - listed >= _LARGE_TIE:
        yield Notice(
            "tie",
            f"{near.tied:,} cases are equally close, and only {listed:,} of them can be listed. "
            "They were drawn by lot, so read nothing into which ones they are.",
        )
    yield from _on_shared_blanks(answer)
    filled = int(answer.matcher.encoding.filled(answer.query.codes).sum())
    thin = np.array(answer.compared_on) < _THIN * filled
    if answer.matcher.distance.favours_thin and (thin[0] or thin.mean() >= 0.3):
        yield Notice(
            "thin-cases",
            f"{thin.sum()} of the {len(near)} closest cases lack over a third of the patient's "
            "fields. This distance skips blanks, so a thin record can look closer than it is. The "
            "recommended distance does not.",
        )
