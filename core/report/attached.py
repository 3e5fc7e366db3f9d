"""Pictures of what the patient and the similar cases carry beside their columns."""

from collections.abc import Callable

from casekin.answer.answer import Answer
from casekin.report.encoded import galleries
from casekin.report.pictures import Picture
from casekin.report.timeline import timelines

# Each takes the answer and whether cases go by their ids. It gives nothing for a cohort that has no
# attachment of its kind. The patient's own attachments are in ``answer.query``.
_DRAWERS: tuple[Callable[[Answer, bool], dict[str, Picture]], ...] = (galleries, timelines)


def attached_pictures(answer: Answer, *, ids: bool) -> dict[str, Picture]:
    """By name, for the report and ``Answer.figures`` alike."""
    if not len(answer.neighbours):
        return {}
    return {name: picture for draw in _DRAWERS for name, picture in draw(answer, ids).items()}
