"""The scores of the cases shown, for distances that should pass them and some that should not.

python -m benchmarks.lists --data DIR [COHORT ...]
"""

import numpy as np
import pandas as pd

from benchmarks.cohorts import load, parser
from casekin.cases.casebase import CaseBase
from casekin.distances.registry import DISTANCES
from casekin.evaluation.plan import make_plan
from casekin.evaluation.recommending import is_for_care
from casekin.evaluation.validation import validate
from casekin.reading.pipeline import read_cases

SYNTHETIC = ("class", "number", "time")
REAL = ("heart_four_sites", "gbsg", "pbc", "support2")


def synthetic(kind: str, count: int = 1000, idle: int = 100, seed: int = 0) -> CaseBase:
    """Four features set the outcome, two only together. Half the idle ones are yes or no."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 4 + idle))
    x[:, 4::2] = x[:, 4::2] > 0
    risk = x[:, 0] + 0.8 * x[:, 1] + 0.8 * x[:, 2] * x[:, 3]
    frame = pd.DataFrame(x.round(3)).add_prefix("x").assign(age=rng.integers(30, 90, count))
    if kind == "time":
        death, lost = rng.exponential(25 * np.exp(-risk)), rng.uniform(2, 12, count)
        frame["years"] = np.minimum(death, lost).round(2) + 0.01
        frame["status"] = np.where(death <= lost, "died", "alive")
        return read_cases(frame, time="years", event="status=died")
    if kind == "number":
        frame["outcome"] = np.exp((risk + rng.normal(size=count)) / 2).round(3)
    else:
        frame["outcome"] = np.where(risk + rng.logistic(size=count) > 1.2, "died", "alive")
    return read_cases(frame, outcome="outcome")


def report(title: str, cases: CaseBase) -> None:
    wanted = ("blend", "forest", "forest-gap", "posterior", "gower")
    names = [name for name in wanted if cases.target.kind in DISTANCES[name].outcomes]
    found = validate(cases, make_plan(cases, names, cv="3x1", baselines=False))
    assert found.shown is not None
    print(f"\n{title}: recommended {found.recommended}; strongest {found.shown.strongest}")
    rows = {}
    for name, one in found.shown.quality.items():
        method = found.method(name)
        scores = {
            "votes": one.score,
            "likeness": one.likeness,
            "essential": one.essential,
            "estimate": method and method.scores.get(found.metric),
            "regression": method and method.regression,
        }
        rows[name] = {key: score and score.value for key, score in scores.items()} | {
            "variety": one.variety,
            "balance": one.proportion and one.proportion.balance,
            "for care": is_for_care(found.shown, name) if method else "",
        }
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(), flush=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("cohorts", nargs="*", default=[*SYNTHETIC, *REAL])
    given = arguments.parse_args()
    for name in given.cohorts:
        report(name, synthetic(name) if name in SYNTHETIC else load(given.data, name))


if __name__ == "__main__":
    main()
