"""Synthetic cohorts in which every patient's true risk is known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.reading.pipeline import read_cases

HORIZON = 5.0
_NUMBERS = 12
_SHAPE = 1.3  # of the Weibull hazards


@dataclass(frozen=True)
class Patients:
    """Twelve standard normal numbers that go together a little, and three categories."""

    x: Floats
    smoker: Floats
    site: Ints
    ward: Ints


def _additive(p: Patients) -> Floats:
    lines = p.x[:, :4] @ [0.8, -0.6, 0.5, 0.3]
    return lines + 0.3 * (p.x[:, 4] ** 2 - 1) + 0.7 * (p.smoker - 0.3) + 0.5 * (p.site == 2)


def _interacting(p: Patients) -> Floats:
    x = p.x.T
    products = 0.7 * x[0] * x[1] + 0.6 * x[3] * x[4] + 0.9 * (p.smoker - 0.3) * x[2]
    return 0.7 * x[0] - 0.4 * x[1] + 0.5 * x[2] + 0.5 * p.smoker + products - 0.3


def _thresholds(p: Patients) -> Floats:
    x = p.x.T
    steps = 1.4 * (x[0] > 0.8) + 1.0 * (x[1] < -0.4) + 1.3 * ((x[2] > 0.2) & (x[3] > 0))
    return steps + 0.4 * x[4] + 0.6 * p.smoker - 1.1


def _skew(p: Patients) -> Floats:
    """The numbers are recorded as their exponentials. Two count on that scale."""
    x = p.x.T
    recorded = 0.45 * np.minimum(np.exp(x[1]), 10) - 0.3 * np.minimum(np.exp(x[2]), 10)
    return 0.8 * x[0] + recorded + 0.4 * x[3] + 0.7 * p.smoker - 0.4


def _saturating(p: Patients) -> Floats:
    """A plateau, a U, and the worse of two values."""
    x = p.x.T
    return np.tanh(2 * x[0]) + 0.7 * np.abs(x[1]) + 0.7 * np.maximum(x[2], x[3]) - 0.9


def _subgroups(p: Patients) -> Floats:
    """Many small effects, and one that differs by site."""
    small = p.x @ (0.25 * np.cos(np.arange(_NUMBERS) * 2.0))
    return small + np.where(p.site < 2, 1.0, 0.2) * p.x[:, 6] + 0.5 * (p.ward == 0)


def _as_is(x: Floats, rng: np.random.Generator) -> Floats:
    return x


def _skewed(x: Floats, rng: np.random.Generator) -> Floats:
    """One value in 500 is typed a thousand times too large."""
    return np.exp(x) * np.where(rng.random(x.shape) < 0.002, 1000, 1)


def _blanked(x: Floats, rng: np.random.Generator) -> Floats:
    """One patient in five lacks a third of the numbers, and the rest one in thirty."""
    rates = np.where(rng.random((len(x), 1)) < 0.2, 1 / 3, 1 / 30)
    return np.where(rng.random(x.shape) < rates, np.nan, x)


TRUTHS = {
    "additive": (_additive, _as_is),
    "interacting": (_interacting, _as_is),
    "thresholds": (_thresholds, _as_is),
    "skew": (_skew, _skewed),
    "blanks": (_additive, _blanked),
    # These two played no part in choosing the method.
    "saturating": (_saturating, _as_is),
    "subgroups": (_subgroups, _as_is),
}

Drawn = tuple[dict[str, Any], Floats]
"""The outcome's columns, and each patient's true figure."""


def _two_classes(score: Floats, p: Patients, rng: np.random.Generator) -> Drawn:
    risk = expit(score - 1.2)
    return {"outcome": np.where(rng.random(len(risk)) < risk, "yes", "no")}, risk


def _three_classes(score: Floats, p: Patients, rng: np.random.Generator) -> Drawn:
    chances = softmax([0 * score, 0.4 * score + 0.7 * p.x[:, 5] - 0.4, score - 0.9], axis=0)
    drawn = (rng.random(len(score)) > chances.cumsum(axis=0)[:2]).sum(axis=0)
    return {"outcome": np.array(["a", "b", "c"])[drawn]}, chances[2]


def _number(score: Floats, p: Patients, rng: np.random.Generator) -> Drawn:
    mean = 50 + 5 * score
    return {"outcome": mean + rng.normal(0, 7, len(mean))}, mean


def _cost(score: Floats, p: Patients, rng: np.random.Generator) -> Drawn:
    mean = 10 * np.exp(0.4 * score)
    return {"outcome": rng.gamma(2, mean / 2)}, mean


def _followed(event: Floats, rival: Floats, rng: np.random.Generator) -> Drawn:
    """From the cumulative hazards at the horizon. About a third are lost before it."""
    total = event + rival
    ending = HORIZON * (rng.exponential(size=len(total)) / total) ** (1 / _SHAPE)
    lost = rng.uniform(0, 3 * HORIZON, len(total))
    status = np.where(rng.random(len(total)) < event / total, "event", "other")
    columns = {"years": np.minimum(ending, lost), "status": np.where(lost < ending, "free", status)}
    return columns, event / total * -np.expm1(-total)


def _time(score: Floats, p: Patients, rng: np.random.Generator) -> Drawn:
    return _followed(0.3 * np.exp(0.75 * score), 0 * score, rng)


def _competing(score: Floats, p: Patients, rng: np.random.Generator) -> Drawn:
    rival = 0.25 * np.exp(0.6 * p.x[:, 5] + 0.3 * p.x[:, 0])
    return _followed(0.3 * np.exp(0.75 * score), rival, rng)


_TIMED = {"time": "years", "event": "status=event"}
OUTCOMES: dict[str, tuple[Callable[..., Drawn], dict[str, Any]]] = {
    "two classes": (_two_classes, {"outcome": "outcome"}),
    "three classes": (_three_classes, {"outcome": "outcome"}),
    "number": (_number, {"outcome": "outcome"}),
    "skewed number": (_cost, {"outcome": "outcome"}),
    "time": (_time, _TIMED),
    "competing": (_competing, _TIMED),
}


def simulate(truth: str, outcome: str, count: int, seed: int) -> tuple[CaseBase, Floats]:
    """The cases, and the true chance of the last class, mean, or risk by ``HORIZON`` of each.

    The truth is that of the patient as they are, even where a value is blank or mistyped.
    """
    rng = np.random.default_rng([seed, count])
    x = 0.2**0.5 * rng.normal(size=(count, 1)) + 0.8**0.5 * rng.normal(size=(count, _NUMBERS))
    patients = Patients(
        x, 1.0 * (rng.random(count) < 0.3), rng.integers(0, 4, count), rng.integers(0, 6, count)
    )
    (score, recorded), (draw, options) = TRUTHS[truth], OUTCOMES[outcome]
    columns, true = draw(score(patients), patients, rng)
    frame = pd.DataFrame(recorded(x, rng), columns=[f"x{n:02}" for n in range(_NUMBERS)]).assign(
        case_id=[f"S{n:06}" for n in range(count)],
        smoker=np.where(patients.smoker, "yes", "no"),
        site=np.array(["north", "east", "south", "west"])[patients.site],
        ward=np.array(["ash", "elm", "fir", "oak", "yew", "box"])[patients.ward],
        **columns,
    )
    cases = read_cases(frame, id="case_id", **options)
    return cases.with_competing(("other",)) if outcome == "competing" else cases, true
