"""What was said of each tested case, beside what happened, for checking with other software."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from casekin.evaluation.assessment import Assessment
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.metrics import likeliest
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
        said = _KINDS[truth.kind](truth, method.forecast)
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


def _of_class(truth: HeldOut, forecast: Forecast) -> dict[str, Any]:
    names = np.array(truth.classes, dtype=object)
    return {
        "outcome": names[truth.values.astype(int)],
        "likeliest": names[likeliest(truth, forecast)],
        **{f"probability:{names[c]}": forecast.estimates[:, c] for c in np.argsort(names)},
    }


def _of_time(truth: HeldOut, forecast: Forecast) -> dict[str, Any]:
    rivals = {} if truth.ruled_out is None else {"competing": truth.ruled_out.astype(int)}
    return {
        "time": truth.values,
        "event": truth.events.astype(int),
        **rivals,
        "horizon": truth.horizon,
        "risk": forecast.said("time"),
        "rank_score": forecast.estimates,
    }


_KINDS: dict[str, Callable[[HeldOut, Forecast], dict[str, Any]]] = {
    "class": _of_class,
    "number": lambda truth, forecast: {"outcome": truth.values, "estimate": forecast.estimates},
    "time": _of_time,
}
