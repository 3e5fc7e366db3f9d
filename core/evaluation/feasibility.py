"""Whether a cohort can bear a plan. What it can't bear is adjusted with a note, or refused."""

from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.wording import class_name
from casekin.errors import CasekinError
from casekin.evaluation.plan import Plan
from casekin.evaluation.splits import Scheme
from casekin.retrieval.queries import listed

_FEWEST_PATIENTS = 4
# One rare class may lower the folds or the neighbours to this, but not ruin the test for the rest.
_FLOOR = 5
_FEW_EVENTS = 10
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
    plan = _noted(plan, *_copies(cases))
    if blank := int((~target.known).sum()):
        plan = _noted(
            plan, f"{blank:,} of {len(cases):,} cases have no outcome and are not tested."
        )
    by_kind = {"class": _for_classes, "number": _for_numbers, "time": _for_events}
    plan = by_kind[target.kind](cases, plan)
    if _folds(plan) > patients:
        plan = _noted(
            _with_folds(plan, patients), f"With {patients} patients there are only as many folds."
        )
    return plan


def _for_numbers(cases: CaseBase, plan: Plan) -> Plan:
    if np.nanmin(cases.target.values) == np.nanmax(cases.target.values):
        raise CasekinError(f"Every case of {cases.name} has the same outcome. Choose another.")
    return plan


def _for_classes(cases: CaseBase, plan: Plan) -> Plan:
    target = cases.target
    sizes = {
        number: len(np.unique(cases.patients[target.values == number]))
        for number in range(len(target.classes))
    }
    sizes = {number: size for number, size in sizes.items() if size}

    def fewer_than(least: int) -> str:
        rare = sorted((size, class_name(cases, n)) for n, size in sizes.items() if size < least)
        return listed([f'"{name}" ({size})' for size, name in rare])

    if sum(size > 1 for size in sizes.values()) < 2:
        raise CasekinError(
            f"A test needs two classes with at least two patients each, but {cases.name} has only "
            f"{fewer_than(len(cases) + 1)}. Add cases, or choose another outcome."
        )
    rarest = min(sizes.values())
    if rarest == 1 and plan.cv:
        plan = _noted(plan, f"A class with one patient can never be predicted: {fewer_than(2)}.")
    if rarest < (folds := _folds(plan)):
        used = min(folds, max(rarest, _FLOOR))
        change = f"{used} folds are used" if used < folds else "Its patients go to different folds"
        plan = _noted(
            _with_folds(plan, used),
            f"A class has fewer patients than the {folds} folds: {fewer_than(folds)}. {change}, "
            "and scores are taken over all folds together. Those for a rare class are unreliable.",
        )
    if plan.counted and rarest < plan.counted and not plan.second_stage:
        used = min(plan.counted, max(rarest, _FLOOR))
        change = f"{used} are counted instead" if used < plan.counted else "It is easily outvoted"
        plan = _noted(
            replace(plan, counted=used),
            f"A class has fewer patients than the {plan.counted} neighbours: "
            f"{fewer_than(plan.counted)}. {change}.",
        )
    return plan


def _for_events(cases: CaseBase, plan: Plan) -> Plan:
    events = len(np.unique(cases.patients[cases.target.events & cases.target.known]))
    if events < 2:
        raise CasekinError(
            f"{cases.name} has {events} patients with the event, and a test needs at least 2. "
            "Check which value is the event."
        )
    few = f"Only {events} patients had the event, so the scores are unreliable."
    return _noted(plan, few) if events < _FEW_EVENTS else plan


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


def _folds(plan: Plan) -> int:
    return Scheme.parse(plan.cv).folds or 0 if plan.cv else 0


def _with_folds(plan: Plan, folds: int) -> Plan:
    assert plan.cv is not None
    return replace(plan, cv=str(replace(Scheme.parse(plan.cv), folds=folds)))


def _noted(plan: Plan, *notes: str) -> Plan:
    return replace(plan, notes=(*plan.notes, *notes))
