"""What each part of the estimate earns, how many numbers are set by hand, and many classes."""

import ast
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import casekin
from benchmarks import cohorts
from benchmarks.truths import HORIZON, simulate
from casekin.arrays import Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import usual_horizon
from casekin.distances.recipe import Recipe
from casekin.evidence.estimate import adjusting, calibration
from casekin.evidence.estimate.estimates import count_votes
from casekin.evidence.estimate.model import fitting, search
from casekin.evidence.scores.brier import brier_errors
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers_in

MOST_CASES = 3000
Part = Callable[[], AbstractContextManager[Any]]


def _unbelieved(correction: int) -> Part:
    kept = np.arange(len(adjusting._USUAL)) != correction
    doubt = np.where(kept, adjusting._DOUBT, 1e-9)
    return lambda: patch.multiple(adjusting, _USUAL=adjusting._USUAL * kept, _DOUBT=doubt)


IN_THE_CORRECTION: dict[str, Part] = {
    "nothing": nullcontext,
    "the spread": _unbelieved(0),
    "the way to the cases": _unbelieved(1),
    "their departure": _unbelieved(2),
}
IN_THE_REGRESSION: dict[str, Part] = {
    "curves and products": lambda: patch.object(search, "smooth_terms", lambda *_: []),
    "thresholds": lambda: patch.object(search, "sharp_terms", lambda *_: []),
    "the jackknife": lambda: patch.object(fitting, "_jackknife", lambda *_: np.zeros(1)),
}


def without_each(cases: CaseBase, new: CaseBase, horizon: float) -> dict[str, Floats]:
    """The new patients' estimates, with the ends of their intervals. One distance serves all."""
    matcher, at = learn(cases, Recipe("blend")), np.array([horizon])
    queries, whole = strangers_in(matcher.encoding, new.frame), calibration.calibrate(matcher)
    votes, label = count_votes(matcher, whole, queries), max(len(cases.target.classes) - 1, 0)
    found = {}
    for name, part in (IN_THE_CORRECTION | IN_THE_REGRESSION).items():
        with part():
            own = calibration.calibrate(
                matcher, earlier=whole if name in IN_THE_CORRECTION else None
            )
            pooled = own.pool(matcher, queries, votes)
            found[name] = np.array([pooled.figures(at), *pooled.bounds(at)])[:, :, label, 0]
    return found


def _real(data: Path) -> dict[str, CaseBase]:
    """Cohorts on which no part of the method was chosen."""
    trial = pd.read_csv(data / "records/colon_trial.csv").query("etype == 2")
    visits = pd.read_csv(cohorts.path_of(data, "diabetes130"), nrows=MOST_CASES)
    return {
        "colon_trial": casekin.read_cases(trial, time="time", event="status=1", ignore="id,etype"),
        "flchain": cohorts.load(data, "flchain"),
        "diabetes130": casekin.read_cases(visits, id="case_id", **cohorts.OPTIONS["diabetes130"]),
        "glyhb": casekin.read_cases(
            data / "formats/diabetes_semicolon.csv", outcome="glyhb", ignore="id"
        ),
    }


def ablate(data: Path) -> None:
    """Squared errors are given as ratios to those of the whole method."""
    errors: dict[str, dict[str, float]] = {}
    for name, cases in _real(data).items():
        rows = np.random.default_rng(0).permutation(np.flatnonzero(cases.target.known))[:MOST_CASES]
        horizon = usual_horizon(cases) if cases.target.kind == "time" else 0.0
        halves = [cases.take(rows[cases.patients[rows] % 2 == half]) for half in (0, 1)]
        sums = errors[name] = {}
        for old, new in (halves, halves[::-1]):
            for part, (said, *_) in without_each(old, new, horizon).items():
                sums[part] = sums.get(part, 0.0) + _squared_error(new, said, horizon)
    holds: dict[str, list[float]] = {}
    for truth in ("saturating", "subgroups"):
        sums = errors[truth] = {}
        for outcome in ("two classes", "skewed number", "time"):
            (old, _), (new, true) = (simulate(truth, outcome, 1000, seed) for seed in (0, 1))
            for part, (said, low, high) in without_each(old, new, HORIZON).items():
                sums[part] = sums.get(part, 0.0) + np.mean((said - true) ** 2) / true.var()
                holds.setdefault(part, []).append(np.mean((low <= true) & (true <= high)))
    table = pd.DataFrame(errors)
    table = (table / table.loc["nothing"]).assign(holds=pd.DataFrame(holds).mean())
    print(table.rename_axis("Without").round(3).to_string())


def _squared_error(cases: CaseBase, said: Floats, horizon: float) -> float:
    target = cases.target
    if target.kind == "time":
        return float(brier_errors(target, said[:, None], np.array([horizon])).sum())
    seen = target.values == len(target.classes) - 1 if target.classes else target.values
    return float(((said - seen) ** 2).sum())


def count_numbers(folder: Path) -> tuple[int, int]:
    """The named constants that hold a number, and all numbers but 0, 1 and 2, named or not."""
    named = written = 0
    for tree in (ast.parse(path.read_text()) for path in folder.rglob("*.py")):
        for line in tree.body:
            if isinstance(line, ast.Assign | ast.AnnAssign) and line.value and _numbers(line.value):
                target = line.targets[0] if isinstance(line, ast.Assign) else line.target
                named += sum(isinstance(node, ast.Name) for node in ast.walk(target))
        written += sum(number not in (0, 1, 2) for number in _numbers(tree))
    return named, written


def _numbers(tree: ast.AST) -> list[Any]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [value for value in constants if type(value) in (int, float)]


def seconds_for(classes: int, count: int = 4000) -> float:
    """Processor time to learn from synthetic cases and answer for one patient."""
    rng, labels = np.random.default_rng(0), np.arange(count) % classes
    values = rng.normal(size=(classes, 12))[labels] + rng.normal(size=(count, 12))
    frame = pd.DataFrame(values).add_prefix("x")
    cases = casekin.read_cases(frame.assign(y=[f"class {n}" for n in labels]), outcome="y")
    start = time.process_time()
    casekin.fit(cases).answer((frame.iloc[0] / 2).to_dict()).to_dict()
    return time.process_time() - start


def main() -> None:
    parser = cohorts.parser(__doc__)
    parser.add_argument("--only", choices=["parts", "numbers", "classes"])
    options = parser.parse_args()
    if options.only in (None, "numbers"):
        named, written = count_numbers(Path(calibration.__file__).parent)
        print(f"{named} named constants; {written} numbers other than 0, 1 and 2")
    if options.only in (None, "classes"):
        seconds_for(5, 200)  # loads the compiled code
        few, many = seconds_for(40), seconds_for(400)
        print(f"40 classes: {few:.1f} s; 400 classes: {many:.1f} s; ratio {many / few:.1f}")
    if options.only in (None, "parts"):
        ablate(options.data)


if __name__ == "__main__":
    main()
