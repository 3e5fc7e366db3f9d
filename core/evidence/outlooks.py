"""What happened to one patient's similar cases, beside the whole cohort, by type of outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.evidence import followup
from casekin.evidence.intervals import wilson
from casekin.evidence.survival import Curve
from casekin.evidence.wording import number, numbers, outcome_title, percent, percents


@dataclass(frozen=True, eq=False)
class ClassOutlook:
    cases: CaseBase
    probabilities: Floats
    effective: float
    possible: tuple[str, ...] | None
    """The 90% conformal set; None if the cohort is too small to give one."""
    counts: Ints
    cohort_counts: Ints
    pull: float
    """The share of the estimate that is ``baseline``."""
    baseline: Floats
    """The class shares among all other patients."""

    @property
    def interval(self) -> tuple[Floats, Floats]:
        return wilson(self.probabilities, self.effective)

    @property
    def likeliest(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def cohort_shares(self) -> Floats:
        return self.cohort_counts / self.cohort_counts.sum()

    def to_json(self) -> dict[str, Any]:
        def by_class(values: np.ndarray) -> dict[str, Any]:
            return dict(zip(self.cases.target.classes, values.tolist(), strict=True))

        return {
            "probabilities": by_class(self.probabilities),
            "intervals": by_class(np.column_stack(self.interval)),
            "prediction_set": None if self.possible is None else list(self.possible),
            "counts": by_class(self.counts),
            "cohort": {"counts": by_class(self.cohort_counts)},
        }

    def lines(self) -> list[str]:
        low, high = self.interval
        classes = self.cases.target.classes
        lines = [
            f"{outcome_title(self.cases)} = {classes[c]}: {percent(self.probabilities[c])} "
            f"(95% interval {percents(low[c], high[c])}); "
            f"{self.counts[c]:,} of {self.counts.sum():,} similar cases before weighting, "
            f"{self.cohort_counts[c]:,} of {self.cohort_counts.sum():,} in the whole cohort "
            f"({percent(self.cohort_shares[c])})"
            for c in np.argsort(-self.probabilities, kind="stable")
        ]
        return lines + ([self.doubt] if self.doubt else [])

    @property
    def doubt(self) -> str:
        if self.possible is None:
            return ""
        return (
            f"Shortlist of outcomes: {', '.join(self.possible)}. Such a list misses the true "
            "outcome for about 1 in 10 patients, so it rules nothing out."
        )


@dataclass(frozen=True, eq=False)
class NumberOutlook:
    cases: CaseBase
    mean: float
    interval: tuple[float, float]
    """For the mean, 95%."""
    expected: tuple[float, float] | None
    """The 90% conformal interval for the patient's own value."""
    cohort_mean: float
    cohort_size: int
    pull: float
    baseline: float

    def to_json(self) -> dict[str, Any]:
        return {
            "mean": self.mean,
            "interval": list(self.interval),
            "prediction_interval": None if self.expected is None else list(self.expected),
            "cohort": {"mean": self.cohort_mean, "cases": self.cohort_size},
        }

    def lines(self) -> list[str]:
        line = (
            f"{outcome_title(self.cases)}: mean {number(self.mean)} (95% interval "
            f"{numbers(*self.interval)}); {number(self.cohort_mean)} in the whole cohort of "
            f"{self.cohort_size:,}"
        )
        return [line] + ([self.doubt] if self.doubt else [])

    @property
    def doubt(self) -> str:
        if self.expected is None:
            return ""
        return (
            f"One patient's value may lie anywhere from {numbers(*self.expected)}. Such a range "
            "holds the true value for about 9 in 10 patients."
        )


@dataclass(frozen=True)
class Reading:
    """A curve's value at one time, with its 95% interval."""

    value: float
    low: float
    high: float
    at_risk: int

    def __str__(self) -> str:
        return f"{percent(self.value)} (95% interval {percents(self.low, self.high)})"


def read_curve(curve: Curve, time: float, *, incidence: bool) -> Reading | None:
    """Survival, or the cumulative ``incidence``; None beyond the follow-up."""
    if time > curve.end:
        return None
    at = np.array([time])
    risk, low, high = (float(values[0]) for values in (curve.risk(at), *curve.interval(at)))
    at_risk = int(curve.at_risk(at)[0])
    if incidence:
        return Reading(risk, low, high, at_risk)
    return Reading(1 - risk, 1 - high, 1 - low, at_risk)


@dataclass(frozen=True, eq=False)
class TimeOutlook:
    cases: CaseBase
    curve: Curve
    cohort: Curve
    horizon: float
    competing: tuple[str, ...]
    reading: Reading | None
    cohort_reading: Reading | None
    doubt: str
    """How a third status was counted."""

    @property
    def measure(self) -> str:
        """What the curve shows."""
        event = followup.event_text(self.cases)
        return f"Event ({event})" if self.competing else f"No event ({event})"

    @property
    def title(self) -> str:
        return f"{self.measure} by {followup.time_text(self.cases, self.horizon)}"

    def median_text(self, curve: Curve) -> str:
        return "not reached" if curve.median is None else number(curve.median, 6)

    def to_json(self) -> dict[str, Any]:
        def part(curve: Curve, reading: Reading | None) -> dict[str, Any]:
            return {
                "incidence" if self.competing else "survival": reading and reading.value,
                "interval": reading and [reading.low, reading.high],
                "at_risk": reading.at_risk if reading else 0,
                "events": int(curve.events.sum()),
                "median": curve.median,
            }

        cohort = part(self.cohort, self.cohort_reading) | {"cases": len(self.cohort.times)}
        return {"horizon": self.horizon, **part(self.curve, self.reading), "cohort": cohort}

    def lines(self) -> list[str]:
        def said(curve: Curve, reading: Reading | None) -> str:
            if reading is None:
                return f"no estimate, as follow-up ends at {number(curve.end, 6)}"
            return f"{reading}, {reading.at_risk:,} of {len(curve.times):,} still followed"

        return [
            f"{self.title}: {said(self.curve, self.reading)}",
            f"In the whole cohort: {said(self.cohort, self.cohort_reading)}",
            f"Median time to the event: {self.median_text(self.curve)}; "
            f"in the whole cohort {self.median_text(self.cohort)}",
        ] + ([self.doubt] if self.doubt else [])


Outlook = ClassOutlook | NumberOutlook | TimeOutlook
