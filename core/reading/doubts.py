"""The open questions of a cohort. While there is one, no figure that depends on it is given."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.reading.design_doubts import TREATMENT_START, design_doubts
from casekin.reading.follow_up import follow_up_doubts
from casekin.reading.hints import outcome_doubts
from casekin.reading.two_units import two_units

_OPEN: WeakKeyDictionary[CaseBase, tuple[Notice, ...]] = WeakKeyDictionary()


def open_questions(cases: CaseBase) -> tuple[Notice, ...]:
    """Those that bear on the outcome of ``cases``, and that the user has not accepted."""
    return tuple(q for q in questions_of(cases) if q.grade == "open" and q.code != TREATMENT_START)


def is_start_open(cases: CaseBase) -> bool:
    """Whether options can't be compared until the user says when the treatment started."""
    return any(q.grade == "open" and q.code == TREATMENT_START for q in questions_of(cases))


def questions_of(cases: CaseBase) -> tuple[Notice, ...]:
    """The open questions, and as remarks those that the user has accepted.

    Some were found as the files were read. The others are found in the stored values, so that
    added cases can raise or settle them.
    """
    if cases not in _OPEN:
        found = [*cases.source.notes, *follow_up_doubts(cases), *outcome_doubts(cases)]
        found += design_doubts(cases) + two_units(cases)
        asked = dict.fromkeys(one for one in found if one.grade == "open" and cases.schema.outcome)
        accepted = cases.source.accepted
        _OPEN[cases] = tuple(
            replace(q, grade="remark") if q.is_accepted(accepted) else q for q in asked
        )
    return _OPEN[cases]


def refuse_open_questions(cases: CaseBase, further: CaseBase | None = None) -> None:
    """For work whose every figure depends on the answers. What is accepted holds for both."""
    for own in (cases,) if further is None else (cases, further):
        for question in open_questions(own):
            if not question.is_accepted(cases.source.accepted):
                raise CasekinError(
                    f"No figure is given while a question on {own.name} is open. {question.text}",
                    question.remedy,
                    Remedy("accept", question.code),
                )
