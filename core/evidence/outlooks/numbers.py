"""The outlook for a number: its mean, and the range of one patient's value."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from casekin.arrays import Floats
from casekin.evidence.estimate.intervals import Z
from casekin.evidence.estimate.kinds import NumberKind
from casekin.evidence.outlooks.base import NEW_PATIENT, Figure, Outlook, ends_of


class NumberOutlook(Outlook):
    @property
    def mean(self) -> float:
        return float(self._batch.figures[self._query, 0, 0])

    @property
    def interval(self) -> tuple[float, float]:
        """For the mean, 95%."""
        figure = self.figure()
        assert figure is not None
        return figure.low, figure.high

    @property
    def expected(self) -> tuple[float, float] | None:
        """The 90% conformal interval for the patient's own value."""
        if (ends := self._batch.predicted.get("intervals")) is None:
            return None
        return float(ends[self._query, 0]), float(ends[self._query, 1])

    @property
    def cohort_mean(self) -> float:
        return float(self._kind.cohort(NEW_PATIENT, self._kind.times).item())

    def overall(self, label: int = 0) -> Figure:
        mean, reach = self.cohort_mean, Z * self._kind.spread / self.cohort_patients**0.5
        return Figure(mean, *self._within(mean - reach, mean + reach))

    def parts(self, label: int = 0) -> tuple[Floats, Floats]:
        return self.counted.weights, self.cases.target.values[self.counted.rows]

    def to_json(self) -> dict[str, Any]:
        observed = self.observed()
        assert observed is not None
        return {
            "mean": self.mean,
            "interval": list(self.interval),
            "prediction_interval": None if self.expected is None else list(self.expected),
            "cohort": {"mean": self.cohort_mean, "cases": self.cohort_patients},
            "observed": {"mean": observed.value, "interval": ends_of(observed)},
            "adjustments": self._adjustments(0),
        }

    def _by_chance(self, value: float, label: int) -> Figure:
        """Student's t."""
        patients = max(self.counted.effective, 1)
        spread = self._kind.spreads(self._alone.votes)[0]
        reach = float(stdtrit(max(patients - 1, 1), 0.975) * spread / np.sqrt(patients))
        return Figure(value, *self._within(value - reach, value + reach))

    def _within(self, low: float, high: float) -> tuple[float, float]:
        return max(low, self._kind.floor), high

    @property
    def _kind(self) -> NumberKind:
        kind = self._batch.pooled.kind
        assert isinstance(kind, NumberKind)
        return kind
