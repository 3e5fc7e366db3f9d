"""What the plots of a validation show. They use its first repeat, and count a patient once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, roc_curve

from casekin.arrays import Floats, Ints
from casekin.evaluation.forecasts import Forecast, HeldOut
from casekin.evaluation.metrics import likeliest
from casekin.evidence.intervals import Z, wilson
from casekin.evidence.survival import Curve
from casekin.evidence.votes import effective_patients

_MOST_BINS = 10
_PATIENTS_PER_BIN = 40
_MOST_POINTS = 400
_Seen = tuple[float, float, float]


@dataclass(frozen=True)
class Bin:
    """Patients who were told much the same, and what happened to them, with a 95% interval."""

    patients: int
    said: float
    seen: float
    low: float
    high: float


def confusion(truth: HeldOut, forecast: Forecast) -> Ints:
    """True classes by likeliest classes."""
    truth, forecast = _first(truth, forecast)
    labels = np.arange(len(truth.classes))
    sides = truth.values.astype(int), likeliest(truth, forecast)
    return confusion_matrix(*sides, labels=labels, sample_weight=truth.weights).round().astype(int)


def roc_classes(truth: HeldOut) -> list[int]:
    """The classes that some tested cases have and others lack, the rarest first."""
    classes, counts = np.unique(truth.values[truth.repeats == 0], return_counts=True)
    return classes[np.argsort(counts, kind="stable")].astype(int).tolist() * (len(classes) > 1)


def roc(truth: HeldOut, forecast: Forecast, positive: int) -> tuple[Floats, Floats]:
    """The share of false alarms and the share found, as the threshold falls."""
    truth, forecast = _first(truth, forecast)
    false, true, _ = roc_curve(
        truth.values == positive, forecast.estimates[:, positive], sample_weight=truth.weights
    )
    kept = np.unique(np.linspace(0, len(false) - 1, _MOST_POINTS).round().astype(int))
    return false[kept], true[kept]


def calibration(truth: HeldOut, forecast: Forecast, positive: int = 0) -> list[Bin]:
    """The chance of the class ``positive``, the number, or the risk by the horizon."""
    truth, forecast = _first(truth, forecast)
    told, seen = _KINDS[truth.kind]
    said, weights = told(forecast, positive), truth.weights
    count = int(np.clip(truth.patient_count // _PATIENTS_PER_BIN, 2, _MOST_BINS))
    edges = np.quantile(said, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    places, bins = np.searchsorted(edges, said), []
    for inside in places == np.unique(places)[:, None]:
        own, shares = truth.take(inside), weights[inside] / weights[inside].sum()
        observed = seen(own, positive, shares, effective_patients(shares, own.patients))
        bins.append(Bin(own.patient_count, float(shares @ said[inside]), *observed))
    return [one for one in bins if np.isfinite(one.seen)]


def _mean(truth: HeldOut, _: int, weights: Floats, patients: float) -> _Seen:
    mean = float(weights @ truth.values)
    reach = Z * np.sqrt(weights @ (truth.values - mean) ** 2 / max(patients - 1, 1))
    return mean, mean - reach, mean + reach


def _share(truth: HeldOut, positive: int, weights: Floats, patients: float) -> _Seen:
    share = np.array([min(weights @ (truth.values == positive), 1.0)])
    low, high = wilson(share, patients)
    return share[0], low[0], high[0]


def _risk(truth: HeldOut, _: int, weights: Floats, patients: float) -> _Seen:
    curve = Curve(truth.values, truth.events, truth.target.competing, weights, patients)
    # A group in which every follow-up has ended early is known beyond its last time.
    over = curve.masses.sum() > 1 - 1e-9
    at = np.minimum(np.array([truth.horizon]), curve.end if over else np.inf)
    low, high = curve.interval(at)
    return curve.risk(at)[0], low[0], high[0]


_KINDS: dict[str, tuple[Callable[[Any, int], Floats], Callable[..., _Seen]]] = {
    "class": (lambda forecast, positive: forecast.estimates[:, positive], _share),
    "number": (lambda forecast, _: forecast.estimates, _mean),
    "time": (lambda forecast, _: 1 - forecast.survival, _risk),
}


def _first(truth: HeldOut, forecast: Forecast) -> tuple[HeldOut, Forecast]:
    first = truth.repeats == 0
    return truth.take(first), forecast.take(first)
