"""A separate file as the test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.evaluation.feasibility import row_digests
from casekin.evaluation.splits import Split
from casekin.retrieval.queries import listed


def stacked(cases: CaseBase, test: CaseBase) -> tuple[CaseBase, Split, list[str]]:
    """Both as one cohort with one split, and notes. ``test`` was read with the cohort's schema."""
    if not test.target.known.any():
        raise CasekinError(
            f"{test.name} has no outcomes to test against. It needs the same outcome column "
            f"as {cases.name}."
        )
    types = test.frame.dtypes[test.frame.dtypes == "category"].to_dict()
    frame = pd.concat([cases.frame.astype(types), test.frame], ignore_index=True)
    # The two files may use the same ids for different people, so the ids are kept apart.
    ids = np.concatenate(["a" + cases.ids, "b" + test.ids])
    both = replace(cases, frame=frame, ids=ids)

    stored, tested = np.split(np.argsort(both.id_ranks), [len(cases)])
    digests = row_digests(both)
    twin = pd.Index(cases.ids, dtype=object).get_indexer(pd.Index(test.ids, dtype=object))
    same = (twin >= 0) & (digests[twin] == digests[len(cases) :])
    shared = np.isin(both.patients[stored], both.patients[np.r_[tested, twin[same]]])
    if shared.all():
        raise CasekinError(
            f"Every patient of {cases.name} is also in {test.name}, so nobody is left to learn "
            "from. Give a file of other patients, or test by folds."
        )
    known = both.target.known[tested]
    split = Split(0, stored[~shared], tested[known])

    notes = list(test.warnings)
    if shared.any():
        notes.append(
            f"{shared.sum():,} cases of {cases.name} belong to patients of {test.name}, "
            "and are not learned from."
        )
    if cases.has_ids and test.has_ids and (kept := np.isin(twin, split.train).sum()):
        notes.append(
            f"{kept:,} ids are in both files with different values, and are taken for different "
            "patients. If they are the same patients, the scores are too good."
        )
    if copies := np.isin(digests[split.test], digests[split.train]).sum():
        notes.append(
            f"{copies:,} cases of {test.name} have exactly the values of a stored case. "
            "If they are the same patients, the scores are too good."
        )
    if not known.all():
        notes.append(f"{(~known).sum():,} cases of {test.name} have no outcome and are not tested.")
    return both, split, notes + _unlearned(both, split, test.name)


def _unlearned(both: CaseBase, split: Split, name: str) -> list[str]:
    """What the test file has that the stored cases lack, and the views that it lacks."""
    notes, target = [], both.target
    if target.kind == "class":
        new = np.setdiff1d(target.values[split.test], target.values[split.train])
        if len(new):
            classes = listed([f'"{target.classes[int(number)]}"' for number in new])
            notes.append(f"No stored case is of the class {classes}, so it is never predicted.")
    tested, stored = both.frame.iloc[split.test], both.frame.iloc[split.train]
    features = both.schema.features
    strange = [
        f'"{c.name}"'
        for c in features
        if c.kind == "category" and not tested[c.name].dropna().isin(stored[c.name]).all()
    ]
    if strange:
        notes.append(f"{name} has new categories in {listed(strange)}, which count as blank.")
    filled = tested.notna().any()
    if lacking := sorted({c.view for c in features} - {c.view for c in features if filled[c.name]}):
        notes.append(
            f"{name} has no values in the view {listed(lacking)}, and is compared on the rest."
        )
    return notes
