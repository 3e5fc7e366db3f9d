"""Every counted case's part in the estimate, and then every step's."""

import numpy as np
import pandas as pd

from casekin.cases.wording import outcome_words
from casekin.evidence.explain.steps import Step, step_name
from casekin.evidence.outlooks.base import Outlook
from casekin.retrieval.matcher import Matcher

ADDS = "Adds to the estimate"
WEIGHT = "Weight"


def ledger(matcher: Matcher, outlook: Outlook, label: int = 0) -> pd.DataFrame:
    """For a label that has a figure.

    Over the cases, ``WEIGHT`` adds up to 1 and ``ADDS`` to the observed figure. With the steps,
    which have no weight, ``ADDS`` adds up to the estimate.
    """
    counted, steps = outlook.counted, outlook.steps(label)
    weights, values = outlook.parts(label)
    return pd.DataFrame(
        {
            "Case": [*outlook.cases.ids[counted.rows], *(_title(matcher, step) for step in steps)],
            "Similarity": [*matcher.similarity(counted.distances), *[np.nan] * len(steps)],
            "Outcome": [*outcome_words(outlook.cases, counted.rows), *[""] * len(steps)],
            WEIGHT: [*weights, *[0.0] * len(steps)],
            ADDS: [*(weights * values), *(step.change for step in steps)],
        }
    )


def _title(matcher: Matcher, step: Step) -> str:
    name = step_name(matcher.encoding, step)
    if step.feature is None or step.feature < 0:
        return name
    return f"(adjusted for {matcher.cases.schema.by_name[name].title})"
