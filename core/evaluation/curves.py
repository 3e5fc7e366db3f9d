"""What the plots of a validation show. They use its first repeat, so that counts are of cases."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import confusion_matrix, roc_curve

from casekin.arrays import Floats, Ints
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.metrics import likeliest
from casekin.evidence.intervals import Z, wilson
from casekin.evidence.survival import Curve
from casekin.evidence.votes import effective_patients

_MOST_BINS = 10
_CASES_PER_BIN = 40
_MOST_POINTS = 400


@dataclass(frozen=True)
class Bin:
    """Cases that were told much the same, and what happened to them, with a 95% interval."""

    cases: int
    said: float
    seen: float
    low: float
    high: float


def confusion(truth: HeldOut, forecast: Forecast) -> Ints:
    """True classes by likeliest classes."""
    truth, forecast = _first(truth, forecast)
    labels = np.arange(len(truth.classes))
    return confusion_matrix(truth.values.astype(int), likeliest(truth, forecast), labels=labels)


def roc_classes(truth: HeldOut) -> list[int]:
    """The classes that some tested cases have and others lack, the rarest first."""
    classes, counts = np.unique(truth.values[truth.repeats == 0], return_counts=True)
    return classes[np.argsort(counts, kind="stable")].astype(int).tolist() * (len(classes) > 1)


def roc(truth: HeldOut, forecast: Forecast, positive: int) -> tuple[Floats, Floats]:
    """The share of false alarms and the share found, as the threshold falls."""
    truth, forecast = _first(truth, forecast)
    false, true, _ = roc_curve(truth.values == positive, forecast.estimates[:, positive])
    kept = np.unique(np.linspace(0, len(false) - 1, _MOST_POINTS).round().astype(int))
    return false[kept], true[kept]


def calibration(truth: HeldOut, forecast: Forecast, positive: int = 0) -> list[Bin]:
    """The chance of the class ``positive``, the number, or the risk by the horizon."""
    truth, forecast = _first(truth, forecast)
    if forecast.survival is not None:
        said = 1 - forecast.survival
    else:
        said = forecast.estimates[:, positive] if truth.kind == "class" else forecast.estimates
    count = int(np.clip(len(said) // _CASES_PER_BIN, 2, _MOST_BINS))
    places = np.searchsorted(np.quantile(said, np.arange(1, count) / count), said)
    bins = [
        Bin(int(inside.sum()), float(said[inside].mean()), *_seen(truth.take(inside), positive))
        for inside in places == np.unique(places)[:, None]
    ]
    return [one for one in bins if np.isfinite(one.seen)]


def _seen(truth: HeldOut, positive: int) -> tuple[float, float, float]:
    weights = np.full(len(truth.values), 1 / len(truth.values))
    patients = effective_patients(weights, truth.patients)
    if truth.kind == "number":
        mean, reach = truth.values.mean(), Z * truth.values.std() / np.sqrt(max(patients - 1, 1))
        return mean, mean - reach, mean + reach
    if truth.kind == "class":
        share = np.array([(truth.values == positive).mean()])
        low, high = wilson(share, patients)
    else:
        curve = Curve(truth.values, truth.events, np.zeros_like(truth.events), weights, patients)
        # A group in which everyone had the event early is known beyond its last time.
        over = curve.masses.sum() > 1 - 1e-9
        at = np.minimum(np.array([truth.horizon]), curve.end if over else np.inf)
        share, (low, high) = curve.risk(at), curve.interval(at)
    return share[0], low[0], high[0]


def _first(truth: HeldOut, forecast: Forecast) -> tuple[HeldOut, Forecast]:
    first = truth.repeats == 0
    return truth.take(first), forecast.take(first)
