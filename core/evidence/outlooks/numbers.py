"""The outlook for a number: its mean, and the range of one patient's value."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from casekin.arrays import Floats
from casekin.evidence.estimate.intervals import CONFIDENCE, Z
from casekin.evidence.estimate.kinds import NumberKind
from casekin.evidence.outlooks.base import NEW_PATIENT, Figure, Outlook, ends_of, share_of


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
        """The 90% conformal interval for the patient's own value. It holds ``interval``."""
        if (ends := self._batch.predicted.get("intervals")) is None:
            return None
        (low, high), mean = ends[self._query].tolist(), self.interval
        return min(low, mean[0]), max(high, mean[1])

    @property
    def cohort_mean(self) -> float:
        return float(self._kind.cohort(NEW_PATIENT, self._kind.times).item())

    def overall(self, label: int = 0) -> Figure:
        return self._about(self.cohort_mean, Z * self._kind.spread / self._kind.worth**0.5)

    def parts(self, label: int = 0) -> tuple[Floats, Floats]:
        return self.counted.weights, self.cases.target.values[self.counted.rows]

    def to_json(self) -> dict[str, Any]:
        observed = self.observed()
        return {
            "mean": self.mean,
            "interval": list(self.interval),
            "prediction_interval": None if self.expected is None else list(self.expected),
            "cohort": {"mean": self.cohort_mean, "cases": self.cohort_patients},
            "observed": {"mean": observed.value, "interval": ends_of(observed)},
            "adjustments": self._adjustments(0),
        }

    def observed(self, label: int = 0) -> Figure:
        """With Student's interval."""
        mean, patients = float(self._batch.observed[self._query, 0, 0]), self.counted.effective
        spread = self._kind.spreads(self._alone.votes)[0]
        reach = stdtrit(max(patients - 1, 1), (1 + CONFIDENCE) / 2) * spread / np.sqrt(patients)
        return self._about(mean, float(reach))

    def _by_chance(self, value: float, label: int) -> Figure:
        """So many cases cannot rule out that a share of such patients is like the whole cohort.

        The share is the end of Wilson's interval for none among them.
        """
        if not self._batch.pooled.adjusted:
            own = self.observed()
            return Figure(value, min(own.low, value), max(own.high, value))
        moved = value + share_of(0, self.counted.effective).high * (self.cohort_mean - value)
        return Figure(value, min(moved, value), max(moved, value))

    def _about(self, mean: float, reach: float) -> Figure:
        lowest, highest = self._kind.ends
        return Figure(
            mean, min(max(mean - reach, lowest), mean), max(min(mean + reach, highest), mean)
        )

    @property
    def _kind(self) -> NumberKind:
        kind = self._batch.pooled.kind
        assert isinstance(kind, NumberKind)
        return kind
