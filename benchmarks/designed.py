"""Synthetic cohorts whose design misleads, each with the truth that it hides.

Everybody has a constant hazard that rises with age and a marker. A treatment multiplies it by
``ratio`` from its start on. Times are in days.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

HORIZON = 365
TIMED = {"time": "days", "event": "status=dead"}


@dataclass(frozen=True)
class Designed:
    frame: pd.DataFrame
    options: dict[str, Any]
    """Those that name the outcome."""
    design: dict[str, Any]
    """Those that state the design."""
    patients: pd.DataFrame
    """New patients from the population."""
    risks: np.ndarray
    """Their true risks by the horizon."""


def people(rng: np.random.Generator, count: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "age": rng.normal(65, 9, count).round(),
            "marker": rng.normal(0, 1, count).round(2),
            "sex": rng.choice(["F", "M"], count),
        }
    )


def hazard(frame: pd.DataFrame, usual: float = 1 / 700) -> np.ndarray:
    return usual * np.exp(0.04 * (frame["age"] - 65) + 0.4 * frame["marker"]).to_numpy()


def _ended(frame: pd.DataFrame, death: np.ndarray, last: np.ndarray) -> pd.DataFrame:
    status = np.where(death <= last, "dead", "alive")
    return frame.assign(days=np.minimum(death, last).round(1), status=status)


def _with_truth(
    rng: np.random.Generator, frame: pd.DataFrame, options: Any, design: Any, usual: float = 1 / 700
) -> Designed:
    new = people(rng, 400)
    risks = -np.expm1(-hazard(new, usual) * HORIZON)
    return Designed(frame.reset_index(drop=True), options, design, new, risks)


def plain(seed: int, count: int) -> Designed:
    rng = np.random.default_rng(seed)
    frame = people(rng, count)
    frame = _ended(frame, rng.exponential(1 / hazard(frame)), rng.uniform(200, 1500, count))
    return _with_truth(rng, frame, TIMED, {})


def delayed_entry(seed: int, count: int) -> Designed:
    """Seven in ten join up to 500 days after diagnosis, if they live that long."""
    rng = np.random.default_rng(seed)
    frame = people(rng, 2 * count)
    joined = (rng.uniform(0, 500, len(frame)) * (rng.random(len(frame)) < 0.7)).round(1)
    last = joined + rng.uniform(200, 1200, len(frame))
    frame = _ended(frame.assign(t0=joined), rng.exponential(1 / hazard(frame)), last)
    return _with_truth(rng, frame[frame["days"] > joined][:count], TIMED, {"entry": "t0"})


def deaths_known_longer(seed: int, count: int) -> Designed:
    """The living were last seen at discharge, while a register has every death up to 2021."""
    rng = np.random.default_rng(seed)
    frame, usual = people(rng, count), 1 / 3000
    start = pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 900, count), "D")
    death = rng.exponential(1 / hazard(frame, usual)).clip(max=9000).round()
    died = pd.Series(start + pd.to_timedelta(death, "D"))
    stay = np.minimum(rng.integers(2, 30, count), death)
    frame = frame.assign(
        came=start, left=start + pd.to_timedelta(stay, "D"), died=died.where(died <= "2021-01-01")
    )
    options = {"days": "followed=came,died,left", "time": "followed", "event": "died"}
    return _with_truth(rng, frame, options, {"followed_until": "2021-01-01"}, usual)


def case_control(seed: int, count: int) -> Designed:
    """Every patient with a rare outcome, and one in twenty of the others."""
    rng = np.random.default_rng(seed)
    frame, usual = people(rng, 10 * count), 1 / 8000
    ill = rng.exponential(1 / hazard(frame, usual)) < HORIZON
    frame = frame.assign(factor=np.where(ill, 1, 20), ill=np.where(ill, "yes", "no"))
    frame = frame[ill | (rng.random(len(frame)) < 1 / 20)]
    return _with_truth(rng, frame, {"outcome": "ill"}, {"weight": "factor"}, usual)


def late_treatment(seed: int, count: int, ratio: float = 1.0, entry: bool = False) -> Designed:
    """The fitter are offered it more often, 10 to 200 days in, if they are still alive."""
    rng = np.random.default_rng(seed)
    frame = people(rng, count)
    offered = rng.random(count) < expit(0.3 - 0.5 * frame["marker"])
    start = np.where(offered, rng.uniform(10, 200, count).round(), np.inf)
    death, last = rng.exponential(1 / hazard(frame)), rng.uniform(300, 1500, count)
    late = death > start
    death[late] = start[late] + (death[late] - start[late]) / ratio
    frame = _ended(frame.assign(care=np.where(late, "drug", "none")), death, last)
    frame["wait"], design = np.where(late, start, np.nan), {"treated_at": "wait"}
    if entry:
        frame["t0"] = (rng.uniform(0, 400, count) * (rng.random(count) < 0.6)).round(1)
        frame, design = frame[frame["days"] > frame["t0"]], design | {"entry": "t0"}
    return _with_truth(rng, frame, TIMED | {"treatment": "care"}, design)


def true_difference(patients: pd.DataFrame, ratio: float, landmark: float) -> np.ndarray:
    """In the risk by the horizon, for those alive at the landmark."""
    exposure = hazard(patients) * (HORIZON - landmark)
    return np.exp(-exposure) - np.exp(-ratio * exposure)


def later_years(seed: int, count: int, sharp: bool = False, by_site: bool = False) -> Designed:
    """A useless drug that is taken up as outcomes improve, or by the better hospitals."""
    rng = np.random.default_rng(seed)
    frame, when = people(rng, count), rng.uniform(-1, 1, count)
    if by_site:
        site = rng.integers(0, 6, count)
        when, frame["hospital"] = (site - 2.5) / 2.5, np.array(list("DAFBEC"))[site]
    else:
        frame["seen"] = pd.Timestamp("2015-01-01") + pd.to_timedelta((1800 * when).round(), "D")
    newer = when > 0 if sharp else rng.random(count) < expit(2.5 * when)
    bled = rng.random(count) < expit(-0.8 - 0.9 * when + 0.4 * frame["marker"])
    frame = frame.assign(care=np.where(newer, "drug", "none"), ill=np.where(bled, "yes", "no"))
    options = {"outcome": "ill", "treatment": "care", "ignore": "hospital" if by_site else None}
    return Designed(frame, options, {}, people(rng, 400), np.full(400, np.nan))
