"""Processor time to learn and to answer, as a ratio to another installation in the same run."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import casekin
from casekin.distances.recipe import Recipe
from casekin.evidence.estimate.calibration import calibrate
from casekin.evidence.summary import summarise, summarise_many
from casekin.retrieval.matcher import learn

_PATIENTS = 200
_OUTCOMES: dict[str, dict[str, Any]] = {
    "class": {"outcome": "ill"},
    "time": {"time": "years", "event": "ill=yes"},
}


def cohort(count: int, kind: str) -> pd.DataFrame:
    """Synthetic cases with 20 numbers and 10 categories, 5% of them blank."""
    rng = np.random.default_rng(0)
    labs, grades = rng.normal(size=(20, count)), rng.integers(5, size=(10, count))
    risk = labs[0] + labs[1] * labs[2] + (grades[0] > 2) + grades[1] / 4 - 1
    columns = {f"lab{n}": values for n, values in enumerate(labs)}
    columns |= {f"ward{n}": np.array(list("pqrst"))[codes] for n, codes in enumerate(grades)}
    frame = pd.DataFrame(columns).mask(rng.random((count, 30)) < 0.05)
    if kind == "class":
        return frame.assign(ill=np.where(risk + rng.logistic(size=count) > 0, "yes", "no"))
    event, lost = rng.exponential(8 * np.exp(-risk / 2)), rng.uniform(0, 10, count)
    return frame.assign(years=np.minimum(event, lost), ill=np.where(event < lost, "yes", "no"))


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(count: int, kind: str) -> dict[str, float]:
    """It calls only what every release has."""
    cases = casekin.read_cases(cohort(count, kind), **_OUTCOMES[kind])
    start = time.process_time()
    matcher = learn(cases, Recipe("blend"))
    calibration = calibrate(matcher)
    learning = time.process_time() - start
    queries = matcher.stored(np.arange(_PATIENTS))

    def one(row: int) -> None:
        query = queries.take(np.array([row]))
        summarise(matcher, calibration, query).to_json()
        matcher.search(query, 10)

    def many() -> None:
        for summary in summarise_many(matcher, calibration, queries):
            summary.to_json()
        matcher.search(queries, 10)

    return {
        "Learn and calibrate": learning,
        "Answer one patient": float(np.median([_seconds(partial(one, row)) for row in range(50)])),
        f"Answer {_PATIENTS} patients": _seconds(many),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="PYTHON", help="that of the other installation")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--outcomes", nargs="+", choices=_OUTCOMES, default=list(_OUTCOMES))
    given = parser.parse_args()
    if given.against is None:
        measure(300, given.outcomes[0])  # loads the kernels
        print(json.dumps(measure(given.cases, given.outcomes[0])))
        return
    print("| Outcome | Work | Seconds | The other | Ratio |\n" + "| --- " * 5 + "|")
    one_thread = os.environ | {"CASEKIN_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for kind in given.outcomes:
        arguments = ["-P", __file__, "--cases", str(given.cases), "--outcomes", kind]
        ours, theirs = (
            json.loads(subprocess.check_output([python, *arguments], env=one_thread))
            for python in (sys.executable, given.against)
        )
        for work, own in ours.items():
            print(
                f"| {kind} | {work} | {own:.3g} | {theirs[work]:.3g} | {own / theirs[work]:.2f} |"
            )


if __name__ == "__main__":
    main()
