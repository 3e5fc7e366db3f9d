"""A time-to-event outcome: the time that is reported, and what ended each case's follow-up."""

import math

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import TimeOutcome
from casekin.evidence.wording import number

_CALENDAR = {"day": (7, 30, 90, 180, 365, 730, 1095, 1825, 3650), "month": (6, 12, 24, 36, 60, 120)}


def time_outcome(cases: CaseBase) -> TimeOutcome:
    assert isinstance(cases.schema.outcome, TimeOutcome)
    return cases.schema.outcome


def usual_horizon(cases: CaseBase) -> float:
    """A round time near the median follow-up: a calendar one where the column names its unit."""
    times = cases.target.values[cases.target.known]
    middle = float(np.median(times[times > 0])) if (times > 0).any() else 1.0
    title = cases.schema.by_name[time_outcome(cases).column].title.casefold()
    for unit, marks in _CALENDAR.items():
        if unit in title and (reached := [mark for mark in marks if mark <= 1.25 * middle]):
            return float(reached[-1])
    step = 10.0 ** math.floor(math.log10(middle))
    return float(f"{math.floor(middle / step + 1e-9) * step:.6g}")


def time_text(cases: CaseBase, time: float) -> str:
    """For example "5 years", or "rfstime 1,000" where the unit is not known."""
    column = cases.schema.by_name[time_outcome(cases).column]
    amount = number(time, 6)
    return f"{amount} {column.unit}" if column.unit else f"{column.title} {amount}"


def event_text(cases: CaseBase) -> str:
    outcome = time_outcome(cases)
    return f"{cases.schema.by_name[outcome.status].title} = {outcome.event}"


def other_statuses(cases: CaseBase) -> list[str]:
    """The recorded values of the status column that are not the event."""
    outcome = time_outcome(cases)
    statuses = cases.frame[outcome.status][cases.target.known].unique()
    return sorted(str(status) for status in statuses if status not in outcome.events)
