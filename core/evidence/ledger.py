"""Every counted case's part in the estimate."""

import numpy as np
import pandas as pd

from casekin.arrays import Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cases.outcomes import TimeOutcome
from casekin.evidence.outlooks import ClassOutlook, Outlook, TimeOutlook
from casekin.evidence.question import Measure
from casekin.evidence.votes import Counted
from casekin.retrieval.matcher import Matcher

ADDS = "Adds to the estimate"
WEIGHT = "Weight"
COHORT = "(all other patients)"


def ledger(matcher: Matcher, counted: Counted, outlook: Outlook, measure: Measure) -> pd.DataFrame:
    """``WEIGHT`` adds up to 1 and ``ADDS`` to the measure, which must have an estimate."""
    cases = outlook.cases
    names = cases.ids[counted.rows].tolist()
    outcomes = [outcome_text(cases, row) for row in counted.rows]
    similarities = matcher.similarity(counted.distances)
    if isinstance(outlook, TimeOutlook):
        weights, values = _at_horizon(outlook)
    else:
        values = cases.target.values[counted.rows]
        if isinstance(outlook, ClassOutlook):
            values, baseline = 1.0 * (values == measure.label), outlook.baseline[measure.label]
        else:
            baseline = outlook.baseline
        weights = counted.weights * (1 - outlook.pull)
        if outlook.pull:
            names, outcomes = [*names, COHORT], [*outcomes, measure.text(baseline)]
            weights, values = np.append(weights, outlook.pull), np.append(values, baseline)
            similarities = np.append(similarities, np.nan)
    columns = {"Case": names, "Similarity": similarities, "Outcome": outcomes}
    return pd.DataFrame(columns | {WEIGHT: weights, ADDS: weights * values})


def outcome_text(cases: CaseBase, row: int) -> str:
    outcome = cases.schema.outcome
    if outcome is None:
        return ""
    if not cases.target.known[row]:
        return "Not recorded"

    def shown(name: str) -> str:
        return show(cases.schema.by_name[name], cases.frame[name].iloc[row])

    if isinstance(outcome, TimeOutcome):
        return f"{outcome.status} = {shown(outcome.status)} at {shown(outcome.column)}"
    return shown(outcome.column)


def _at_horizon(outlook: TimeOutlook) -> tuple[Floats, Floats]:
    curve = outlook.curve
    had = curve.events & (curve.times <= outlook.horizon)
    return curve.weights_at(outlook.horizon), 1.0 * (had if outlook.competing else ~had)
