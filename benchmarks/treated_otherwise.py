"""Synthetic cohorts whose truths the models cannot write down, or that strain them otherwise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.treated import HORIZON, Cohort
from casekin.arrays import Floats

_Of = Callable[[pd.DataFrame], Floats]


def _plain(z: pd.DataFrame) -> Floats:
    return np.asarray(0.5 * z["age"] + 1.0 * z["severity"] + 0.5 * z["diabetes"] - 0.15)


def _tangled(z: pd.DataFrame) -> Floats:
    crossed = 0.9 * z["a"] * z["b"] + 1.2 * ((z["age"] > 0.3) & (z["severity"] > 0))
    return np.asarray(crossed + 0.8 * np.sin(2 * z["c"]) + 0.5 * z["severity"] - 0.3)


def _diffuse(z: pd.DataFrame) -> Floats:
    return np.asarray(0.22 * z.filter(like="lab").sum(axis=1))


@dataclass(frozen=True)
class Truth:
    """Everything is in log odds of the event by the horizon."""

    sickness: _Of = _plain
    effect: _Of = lambda z: np.full(len(z), -0.6)
    confounding: float = 1.0
    treated: float = 0.0
    level: float = -0.5
    labs: int = 3
    blanks: float = 0.0
    competing: bool = False


def _where(group: Callable[[pd.DataFrame], pd.Series], inside: float, outside: float = 0) -> _Of:
    return lambda z: np.where(group(z), inside, outside)


_NONE = Truth(effect=lambda z: np.zeros(len(z)))
TRUTHS = {
    "strong confounding, no effect": replace(_NONE, confounding=1.8),
    "strong confounding": Truth(confounding=1.8),
    "products and steps, no effect": replace(_NONE, sickness=_tangled),
    "30 weak confounders, no effect": replace(_NONE, sickness=_diffuse, labs=30),
    "rare treatment": Truth(treated=-2.0),
    "rare event": Truth(level=-3.0),
    "blanks, competing deaths": Truth(blanks=0.15, competing=True),
    "works in women": Truth(effect=_where(lambda z: z["female"] > 0, -1.2)),
    "works in the sickest": Truth(effect=_where(lambda z: z["severity"] > 0.5, -1.2)),
    "works in young women": Truth(
        effect=_where(lambda z: (z["female"] > 0) & (z["age"] < 0), -1.5)
    ),
    "helps some, harms others": Truth(effect=_where(lambda z: z["a"] > 0, -1.0, 0.6)),
    "fades with age": Truth(effect=lambda z: np.asarray(-0.6 + 0.5 * z["age"])),
}


def simulate_otherwise(count: int, seed: int, name: str) -> Cohort:
    """Hazards are not proportional, and the sicker are lost sooner."""
    truth, rng = TRUTHS[name], np.random.default_rng([seed, list(TRUTHS).index(name)])
    names = ["age", "severity", "a", "b", "c", *(f"lab{at}" for at in range(truth.labs))]
    z = pd.DataFrame(rng.normal(size=(count, len(names))), columns=names)
    z["female"], z["diabetes"] = 1.0 * (rng.random((2, count)) < [[0.5], [0.3]])
    features = z.assign(
        age=(62 + 11 * z["age"]).round(),
        severity=np.exp(0.6 * z["severity"]),
        female=np.where(z["female"], "yes", "no"),
        diabetes=np.where(z["diabetes"], "yes", "no"),
    ).round(3)
    for column in ("age", "a", "lab0"):
        features[column] = features[column].mask(rng.random(count) < truth.blanks)

    sickness, moves = truth.sickness(z), truth.effect(z)
    chances = expit(truth.confounding * sickness + truth.treated)
    treated = rng.random(count) < chances
    untreated = sickness + truth.level
    scores = untreated + moves * treated
    ends = HORIZON * np.exp((rng.logistic(size=count) - scores) / 1.4)
    # Those whom another cause takes first are drawn by lot, so each risk falls by their share.
    share = 0.25 * truth.competing
    rival = rng.random(count) < share
    ends = np.where(rival, rng.exponential(4, count), ends)
    lost = np.minimum(rng.exponential(14 * np.exp(-0.3 * sickness)), rng.uniform(4, 10, count))
    later = {
        "given": np.where(treated, "drug", "control"),
        "died": np.where(rng.random(count) < expit(scores), "yes", "no"),
        "years": np.minimum(ends, lost).round(4),
        "status": np.where(ends > lost, "alive", np.where(rival, "other", "dead")),
        "score": (50 + 5 * scores + 10 * rng.normal(size=count)).round(1),
    }
    gap = expit(untreated + moves) - expit(untreated)
    differences = {"class": gap, "time": (1 - share) * gap, "number": 5 * moves}
    benefits = moves <= np.median(moves) if np.ptp(moves) == 0 else moves < moves.mean()
    return Cohort(features, pd.DataFrame(later), differences, sickness, benefits, chances)
