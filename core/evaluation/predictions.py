"""What was said of each tested case, beside what happened, for checking with other software."""

from typing import Any

import numpy as np
import pandas as pd

from casekin.evaluation.assessment import Assessment
from casekin.evaluation.kinds import KINDS
from casekin.evaluation.subgroups import group_of_rows


def predictions(assessment: Assessment) -> pd.DataFrame:
    """One row for each method asked for, repeat and tested case."""
    validation, truth = assessment.validation, assessment.validation.truth
    shared = _who(assessment) | {"repeat": truth.repeats + 1}
    if truth.folds is not None:
        sites = np.array(validation.sites, dtype=object)
        shared["fold"] = sites[truth.folds] if len(sites) else truth.folds + 1
    shared["weight"] = np.empty(len(truth.values))
    for rows in truth.each_repeat():
        shared["weight"][rows] = truth.take(rows).weights
    groups = {
        f"group:{name}": group_of_rows(validation, assessment.cases, name) for name in assessment.by
    }
    order, frames = np.lexsort((truth.ranks, truth.repeats)), []
    for method in validation.of_role("result"):
        said = KINDS[truth.kind].columns(truth, method.forecast)
        if method.forecast.no_precedent is not None:
            said["no_precedent"] = pd.array(method.forecast.no_precedent.astype(int), "Int64")
        frame = pd.DataFrame(shared | said | groups).take(order)
        frame.insert(1, "distance", method.name)
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


def _who(assessment: Assessment) -> dict[str, Any]:
    validation, ranks = assessment.validation, assessment.validation.truth.ranks
    tested = assessment.cases if validation.test_name is None else assessment.test
    if tested is None:
        places = validation.test_places
        return {"place_in_id_order": ranks + 1} if places is None else {"place": places[ranks] + 1}
    rows = np.argsort(tested.id_ranks)[ranks]
    who = {"id": tested.ids[rows]}
    if name := tested.schema.with_role("patient"):
        who["patient"] = tested.frame[name].to_numpy(object)[rows]
    return who
