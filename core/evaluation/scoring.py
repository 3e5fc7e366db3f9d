"""Scores over all repeats, how uncertain they are, and whether two methods really differ."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import stats

from casekin.arrays import Floats
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.metrics import CLASS_AUC, METRICS, calibration_slope, is_right, measure
from casekin.evidence.intervals import Z, wilson
from casekin.storable import storable
from casekin.threads import blocks

DRAWS = 200
_FEWEST_DRAWS = 50
_CELLS = 2_000_000


@storable("score")
@dataclass(frozen=True, eq=False)
class Score:
    """The mean over the repeats, with its 95% interval."""

    value: float
    low: float
    high: float
    draws: Floats
    """The score under each reweighting of the patients. All methods share the reweightings."""

    def lead_over(self, other: "Score", better: int, tries: int = 1) -> int:
        """1 if clearly better, -1 if clearly worse, else 0; stricter for the best of ``tries``."""
        lead = better * (self.value - other.value)
        margin = stats.norm.isf(0.025 / tries) * np.std(self.draws - other.draws)
        return int(np.sign(lead)) if abs(lead) > margin + 1e-9 else 0


def score(truth: HeldOut, forecast: Forecast, *, slope: bool = False) -> dict[str, Score]:
    """A repeat's folds are pooled and the repeats averaged.

    The Bayesian bootstrap reweights whole patients, so neither repeats nor several rows of one
    patient pass for independent evidence.
    """
    distinct, patients = np.unique(truth.patients, return_inverse=True)
    count = 1 + int(np.clip(2 * _CELLS // len(distinct), _FEWEST_DRAWS, DRAWS))
    repeats = [(truth.take(r), forecast.take(r), patients[r]) for r in truth.each_repeat()]
    rng = np.random.default_rng(0)
    draws = defaultdict(list)
    for block in blocks(count, _CELLS // len(patients)):
        weights = rng.exponential(size=(block.stop - block.start, len(distinct)))
        if block.start == 0:
            weights[0] = 1.0
        by_repeat = defaultdict(list)
        for held, said, rows in repeats:
            measured = measure(held, said, weights[:, rows])
            if slope:
                measured["calibration_slope"] = calibration_slope(held, said, weights[:, rows])
            for name, values in measured.items():
                if np.isfinite(values).all():
                    by_repeat[name].append(values)
        for name, each in by_repeat.items():
            draws[name].append(np.mean(each, axis=0))
    names = [name for name in METRICS if name in draws] + sorted(set(draws) - set(METRICS))
    whole = {name: np.concatenate(draws[name]) for name in names}
    return {name: _summed(name, d, truth) for name, d in whole.items() if len(d) == count}


def _summed(name: str, draws: Floats, truth: HeldOut) -> Score:
    metric = METRICS["auc" if name.startswith(CLASS_AUC) else name]
    value, variance = float(draws[0]), float(draws[1:].var())
    if metric.share:
        # Wilson's interval at the effective sample size, which keeps its width at 0 and at 1.
        value = float(np.clip(round(value, 12), 0, 1))
        size = value * (1 - value) / variance if variance > 1e-20 else _fewest(name, truth)
        low, high = (float(end[0]) for end in wilson(np.array([value]), size))
    else:
        reach = Z * float(np.sqrt(variance))
        low, high = max(metric.lowest, value - reach), min(metric.highest, value + reach)
    return Score(value, low, high, draws[1:])


def _fewest(name: str, truth: HeldOut) -> int:
    """The patients behind a score that did not vary: for a ranking, the smaller side."""
    if name == "c_index":
        return len(np.unique(truth.patients[truth.events]))
    if name.startswith(("auc", "balanced")):
        sides = (truth.patients[truth.values == c] for c in np.unique(truth.values))
        return min(len(np.unique(side)) for side in sides)
    return truth.patient_count


def mcnemar(truth: HeldOut, first: Forecast, second: Forecast) -> dict[str, list[float]]:
    """The exact test for each repeat on its own, since the repeats hold the same patients.

    A patient with several rows counts once, for the method that got more of them right.
    """
    lead = is_right(truth, first).astype(int) - is_right(truth, second)
    by_patient = [np.bincount(truth.patients[r], lead[r]) for r in truth.each_repeat()]
    wins = np.array([(leads > 0).sum() for leads in by_patient])
    losses = np.array([(leads < 0).sum() for leads in by_patient])
    p = np.minimum(1, 2 * stats.binom.cdf(np.minimum(wins, losses), wins + losses, 0.5))
    return {"wins": wins.tolist(), "losses": losses.tolist(), "p": p.tolist()}
