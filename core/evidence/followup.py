"""What ended each case's follow-up."""

from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import TimeOutcome


def time_outcome(cases: CaseBase) -> TimeOutcome:
    assert isinstance(cases.schema.outcome, TimeOutcome)
    return cases.schema.outcome


def other_statuses(cases: CaseBase) -> list[str]:
    """The recorded values of the status column that are not the event."""
    outcome = time_outcome(cases)
    statuses = cases.frame[outcome.status][cases.target.known].unique()
    return sorted(str(status) for status in statuses if status not in outcome.events)
