"""Synthetic cohorts in which it is known which features set the outcome."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from casekin.arrays import Floats
from casekin.cases.casebase import CaseBase
from casekin.reading.pipeline import read_cases

TELLING = [f"telling{number}" for number in range(6)]
_OWN_IDLE = 9


def _additive(x: Floats) -> Floats:
    return np.array([0.9, -0.7, 0.6, 0.5, -0.4, 0.4]) @ x


def _weak(x: Floats) -> Floats:
    return np.array([0.8, -0.35, 0.3, 0.3, -0.25, 0.25]) @ x


def _interacting(x: Floats) -> Floats:
    """The last two features tell nothing alone."""
    return 0.7 * x[0] - 0.5 * x[1] + 0.5 * x[2] + 0.8 * x[0] * x[3] + 0.9 * x[4] * x[5]


def _curved(x: Floats) -> Floats:
    steps = 1.5 * (x[0] > 0.7) + 1.2 * (x[1] < -0.5) + 1.8 * ((x[2] > 0) & (x[3] > 0))
    return steps + 0.5 * x[4] ** 2 + np.sin(2 * x[5]) - 1.7


TRUTHS: dict[str, tuple[Callable[[Floats], Floats], float]] = {
    "additive": (_additive, 0.0),
    "interacting": (_interacting, 0.0),
    "curved": (_curved, 0.0),
    "weak": (_weak, 0.0),
    "correlated": (_additive, 0.4),
}
"""Each one's score, and the correlation among the idle numbers and with the first telling one."""

OUTCOMES: dict[str, dict[str, Any]] = {
    "class": {"outcome": "outcome"},
    "number": {"outcome": "outcome"},
    "time": {"time": "years", "event": "status=event"},
}


def simulate(
    truth: str, outcome: str, count: int, added: int, seed: int
) -> tuple[CaseBase, Floats]:
    """The cases and their true risks. Half of the ``added`` idle columns are yes or no."""
    rng = np.random.default_rng([seed, count])
    score_of, together = TRUTHS[truth]
    telling = rng.normal(size=(len(TELLING), count))
    score = score_of(telling)
    risk = expit(score - 1.2)
    ending, lost = rng.exponential(np.exp(-0.75 * score)), rng.uniform(0, 1.5, count)
    columns: dict[str, Any] = {
        "class": {"outcome": np.where(rng.random(count) < risk, "yes", "no")},
        "number": {"outcome": score + rng.normal(0, 2, count)},
        "time": {
            "years": np.minimum(ending, lost),
            "status": np.where(ending < lost, "event", "free"),
        },
    }[outcome]
    columns |= dict(zip(TELLING, [np.exp(telling[0]), *telling[1:]], strict=True))
    for number in range(_OWN_IDLE + added):
        idle = np.sqrt(together) * telling[0] + np.sqrt(1 - together) * rng.normal(size=count)
        columns[f"idle{number}"] = np.where(idle > 0.3, "yes", "no") if number % 2 else idle
    frame = pd.DataFrame(columns | {"case_id": [f"S{number:06}" for number in range(count)]})
    return read_cases(frame, id="case_id", **OUTCOMES[outcome]), risk
