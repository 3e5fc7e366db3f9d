"""The estimates and their intervals against known truths, on patients that were never stored."""

import argparse
from itertools import product

import numpy as np

from benchmarks.truths import HORIZON, OUTCOMES, TRUTHS, simulate
from casekin.distances.recipe import Recipe
from casekin.evidence.estimate.calibration import calibrate
from casekin.evidence.estimate.estimates import predict
from casekin.evidence.outlooks.base import Figure
from casekin.evidence.outlooks.making import outlooks
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers

NEW_PATIENTS = 1000
COLUMNS = (
    "Holds",
    "Width",
    "Highest tenth",
    "Lowest tenth",
    "Error",
    "Observed: holds",
    "Observed: highest tenth",
    "Observed: error",
    "Worst set",
    "Adjusting",
)


def measure(truth: str, outcome: str, count: int, seed: int, distance: str) -> dict[str, float]:
    """A number's widths and errors are in standard deviations of the outcome."""
    cases, _ = simulate(truth, outcome, count, 2 * seed)
    new, true = simulate(truth, outcome, NEW_PATIENTS, 2 * seed + 1)
    matcher = learn(cases, Recipe(distance))
    calibration = calibrate(matcher)
    queries = strangers(matcher.encoding.encode(new.frame))
    said = predict(matcher, calibration, queries)
    horizon = HORIZON if cases.target.kind == "time" else None
    assert said.counted is not None
    every = outlooks(matcher, calibration, queries, said.counted, horizon)
    label = max(len(cases.target.classes) - 1, 0)
    given = np.array([one is not None and one.figure(label) is not None for one in every])
    found, true = [one for one, has in zip(every, given, strict=True) if one and has], true[given]
    unit = 1.0 if said.numbers is None else cases.target.values.std()
    tenths = true >= np.quantile(true, 0.9), true <= np.quantile(true, 0.1)

    def judged(figures: list[Figure | None]) -> list[float]:
        value, low, high = np.transpose([(f.value, f.low, f.high) for f in figures if f])
        errors = (value - true) / unit
        return [
            np.mean((low <= true) & (true <= high)),
            np.mean(high - low) / unit,
            *(errors[tenth].mean() for tenth in tenths),
            np.sqrt(np.mean(errors**2)),
        ]

    outcomes, worst = new.target.values, np.nan
    if said.sets is not None:
        worst = min(said.sets[outcomes == c, c].mean() for c in range(said.sets.shape[1]))
    if said.intervals is not None:
        worst = ((said.intervals[:, 0] <= outcomes) & (outcomes <= said.intervals[:, 1])).mean()
    adjusted = judged([one.figure(label) for one in found])
    observed = judged([one.observed(label) for one in found])[::2]
    adjusting = sum(one.adjusting for one in found) / len(found)
    return dict(zip(COLUMNS, [*adjusted, *observed, worst, adjusting], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", nargs="+", choices=OUTCOMES, default=list(OUTCOMES))
    parser.add_argument("--truths", nargs="+", choices=TRUTHS, default=list(TRUTHS))
    parser.add_argument("--cases", nargs="+", type=int, default=[500, 5000])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--distance", default="blend")
    given = parser.parse_args()
    print("| Outcome | Truth | Cases |", " | ".join(COLUMNS), "|")
    print("| --- " * (3 + len(COLUMNS)) + "|")
    for outcome, truth, count in product(given.outcomes, given.truths, given.cases):
        runs = [measure(truth, outcome, count, seed, given.distance) for seed in given.seeds]
        means = {name: np.mean([run[name] for run in runs]) for name in COLUMNS}
        cells = [
            "–" if np.isnan(mean) else f"{mean:{'+' * ('tenth' in name)}.3f}"
            for name, mean in means.items()
        ]
        print("|", " | ".join([outcome, truth, f"{count:,}", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
