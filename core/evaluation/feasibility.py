"""Whether a cohort can bear a plan. What it can't bear is adjusted with a note, or refused."""

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.evaluation.kinds import KINDS
from casekin.evaluation.plan import Plan, folds_of, noted, with_folds

_FEWEST_PATIENTS = 4
_MANY_COPIES = 0.05


def fitted_to(cases: CaseBase, plan: Plan) -> Plan:
    """``cases`` are those that will be learned from."""
    target = cases.target
    patients = len(np.unique(cases.patients[target.known]))
    if patients < _FEWEST_PATIENTS:
        raise CasekinError(
            f"{cases.name} has {patients} patients with an outcome to learn from, and a test "
            f"needs at least {_FEWEST_PATIENTS}. Add cases."
        )
    plan = noted(plan, *_copies(cases))
    if blank := int((~target.known).sum()):
        plan = noted(plan, f"{blank:,} of {len(cases):,} cases have no outcome and are not tested.")
    plan = KINDS[target.kind].feasible(cases, plan)
    if folds_of(plan) > patients:
        plan = noted(
            with_folds(plan, patients), f"With {patients} patients there are only as many folds."
        )
    return plan


def _copies(cases: CaseBase) -> list[str]:
    """Copies of a row under other patients are tested on themselves. Equal categories are usual."""
    numbers = [column.name for column in cases.schema.features if column.kind == "number"]
    if (
        not numbers
        or cases.frame[numbers[:50]].nunique().max() < 10
        or len(cases.schema.features) < 5
    ):
        return []
    rows = pd.DataFrame({"values": row_digests(cases), "patient": cases.patients}).drop_duplicates()
    copies = int(rows["values"].duplicated().sum())
    if copies <= _MANY_COPIES * len(cases):
        return []
    return [
        f"{copies:,} of {len(cases):,} cases repeat another's values exactly. If they are the same "
        "patients, the scores are too good: say which column names the patient."
    ]


def row_digests(cases: CaseBase) -> Ints:
    """Equal for cases whose features are all equal."""
    features = cases.frame[[column.name for column in cases.schema.features]]
    return pd.util.hash_pandas_object(features, index=False).to_numpy()
