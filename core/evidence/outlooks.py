"""What one patient may expect, beside the counted cases and the cohort, by kind of outcome.

A *label* picks a figure: the number of a class, 0 for a numeric outcome, and for a time 0 for the
risk of the event by the horizon or 1 for that of a competing status.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import OutcomeKind, TimeOutcome
from casekin.evidence.calibration import Calibration
from casekin.evidence.estimates import horizon_of, work_done
from casekin.evidence.intervals import Z, wilson
from casekin.evidence.kinds import ClassKind, NumberKind, TimeKind, kind_of
from casekin.evidence.pooling import Pooled
from casekin.evidence.steps import SITE, Step, step_name, steps_of
from casekin.evidence.survival import Curve
from casekin.evidence.votes import Counted, Votes
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries

_NEW_PATIENT = np.array([-1])


@dataclass(frozen=True)
class Figure:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class _Batch:
    """What the outlooks of many queries share, each part worked out once for all."""

    matcher: Matcher
    pooled: Pooled
    doubt: Floats | None
    horizon: float

    @cached_property
    def figures(self) -> Floats:
        return self.pooled.figures(np.array([self.horizon]))

    @cached_property
    def unshifted(self) -> Floats:
        before = self.pooled.unshifted
        return self.figures if before is self.pooled else before.figures(np.array([self.horizon]))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.pooled.bounds(np.array([self.horizon]))

    @cached_property
    def observed(self) -> Floats:
        return self.pooled.kind.observed(self.pooled.votes, np.array([self.horizon]))

    @cached_property
    def work(self) -> tuple[Floats, Any]:
        return work_done(self.pooled, self.horizon)

    @cached_property
    def predicted(self) -> dict[str, Any]:
        return self.pooled.predicted(np.array([self.horizon]), self.doubt)


@dataclass(frozen=True, eq=False, repr=False)
class Outlook(ABC):
    _batch: _Batch
    _query: int
    _steps: dict[int, tuple[Step, ...]] = field(default_factory=dict)

    @property
    def cases(self) -> CaseBase:
        return self._batch.matcher.cases

    @cached_property
    def counted(self) -> Counted:
        return self._batch.pooled.votes.of(self._query)

    @property
    def patients(self) -> int:
        """How many were counted."""
        return len(self._closest_rows)

    @property
    def cohort_patients(self) -> int:
        return self._batch.pooled.kind.size

    @property
    def work(self) -> float:
        """The adjustment's share of the way from the cohort's figure to the patient's."""
        return float(self._batch.work[0][self._query])

    @property
    def adjusting(self) -> bool:
        """Whether the adjustment does most of the work, and that is a large move."""
        return bool(self._batch.work[1][self._query])

    def figure(self, label: int = 0) -> Figure | None:
        """The estimate. Its interval is never narrower than the counted cases alone allow."""
        value, low, high = (
            float(part[self._query, label, 0])
            for part in (self._batch.figures, *self._batch.bounds)
        )
        plain = self._by_chance(value, label)
        return plain and Figure(value, *self._within(min(low, plain.low), max(high, plain.high)))

    def observed(self, label: int = 0) -> Figure | None:
        """Among the counted cases, as they are."""
        return self._by_chance(float(self._batch.observed[self._query, label, 0]), label)

    @abstractmethod
    def overall(self, label: int = 0) -> Figure | None:
        """Among all patients."""

    def steps(self, label: int = 0) -> tuple[Step, ...]:
        """From ``observed`` to ``figure``."""
        if label not in self._steps:
            batch = self._batch
            steps: tuple[Step, ...] = ()
            if self.observed(label) is not None:
                whole = (batch.unshifted - batch.observed)[self._query, label, 0]
                changes = self._alone.changes(label, batch.horizon)
                steps = steps_of(batch.matcher, self.counted, changes, float(whole))
                if shift := (batch.figures - batch.unshifted)[self._query, label, 0]:
                    steps = (*steps, Step(SITE, np.nan, float(shift)))
            self._steps[label] = steps
        return self._steps[label]

    @abstractmethod
    def parts(self, label: int = 0) -> tuple[Floats, Floats]:
        """Each counted case's weight and value. Their products add up to ``observed``."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @abstractmethod
    def _by_chance(self, value: float, label: int) -> Figure | None:
        """With the interval that chance among the counted cases gives it."""

    def _within(self, low: float, high: float) -> tuple[float, float]:
        return low, high

    @cached_property
    def _alone(self) -> Pooled:
        return self._batch.pooled.only(self._query)

    @cached_property
    def _closest_rows(self) -> Ints:
        """One row for each counted patient."""
        rows = self.counted.rows
        return rows[np.unique(self.cases.patients[rows], return_index=True)[1]]

    def _adjustments(self, label: int, sign: int = 1) -> list[dict[str, Any]]:
        encoding = self._batch.matcher.encoding
        return [
            {"feature": step_name(encoding, step), "change": sign * step.change}
            for step in self.steps(label)
        ]


def _share(value: float, patients: float) -> Figure:
    low, high = wilson(np.array(value), patients)
    return Figure(value, min(float(low), value), max(float(high), value))


def _ends(figure: Figure | None) -> list[float] | None:
    return None if figure is None else [figure.low, figure.high]


def _whole(counts: Floats) -> Ints:
    """Rounded so that the total stays. A patient whose rows differ is split among them."""
    whole = np.floor(counts + 1e-9).astype(np.int64)
    whole[np.argsort(whole - counts, kind="stable")[: round(counts.sum() - whole.sum())]] += 1
    return whole


class ClassOutlook(Outlook):
    @property
    def probabilities(self) -> Floats:
        return self._batch.figures[self._query, :, 0]

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        low, high = np.transpose([_ends(self.figure(c)) for c in range(len(self.probabilities))])
        return low, high

    @property
    def likeliest(self) -> int:
        return int(self.probabilities.argmax())

    @property
    def possible(self) -> tuple[str, ...] | None:
        """The 90% conformal set; None if the cohort is too small to give one."""
        if (sets := self._batch.predicted["sets"]) is None:
            return None
        return tuple(self.cases.target.classes[c] for c in np.flatnonzero(sets[self._query]))

    @property
    def counts(self) -> Ints:
        """Of the counted patients, each by their closest row."""
        labels = self._kind.strata(self._closest_rows)
        return np.bincount(labels, minlength=len(self.probabilities))

    @cached_property
    def cohort_shares(self) -> Floats:
        return self._kind.cohort(_NEW_PATIENT, self._kind.times)[0, :, 0]

    @property
    def cohort_counts(self) -> Ints:
        return _whole(self.cohort_shares * self.cohort_patients)

    def overall(self, label: int = 0) -> Figure:
        return _share(float(self.cohort_shares[label]), self.cohort_patients)

    def parts(self, label: int = 0) -> tuple[Floats, Floats]:
        return self.counted.weights, 1.0 * (self._kind.strata(self.counted.rows) == label)

    def to_json(self) -> dict[str, Any]:
        classes = self.cases.target.classes

        def by_class(values: Any) -> dict[str, Any]:
            return dict(zip(classes, np.asarray(values).tolist(), strict=True))

        followed = classes.index(max(classes)) if len(classes) == 2 else self.likeliest
        return {
            "probabilities": by_class(self.probabilities),
            "intervals": by_class(np.column_stack(self.interval)),
            "prediction_set": None if self.possible is None else list(self.possible),
            "counts": by_class(self.counts),
            "cohort": {"counts": by_class(self.cohort_counts)},
            "observed": {
                "probabilities": by_class(self._batch.observed[self._query, :, 0]),
                "intervals": by_class([_ends(self.observed(c)) for c in range(len(classes))]),
            },
            "adjustments": self._adjustments(followed),
        }

    def _by_chance(self, value: float, label: int) -> Figure:
        return _share(value, self.counted.effective)

    @property
    def _kind(self) -> ClassKind:
        kind = self._batch.pooled.kind
        assert isinstance(kind, ClassKind)
        return kind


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
        return float(self._kind.cohort(_NEW_PATIENT, self._kind.times).item())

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
            "observed": {"mean": observed.value, "interval": _ends(observed)},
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


@dataclass(frozen=True, eq=False)
class Band:
    """The adjusted risk as a step curve with its 95% band, as far as the counted cases go."""

    times: Floats
    risk: Floats
    low: Floats
    high: Floats
    competing: Floats
    """The risk of a competing status."""


@dataclass(frozen=True)
class Tally:
    """Patients at the horizon."""

    events: int
    competing: int
    free: int
    lost: int
    """Last seen before it."""


class TimeOutlook(Outlook):
    """There is no figure beyond the follow-up of the cases that it would rest on."""

    @property
    def horizon(self) -> float:
        return self._batch.horizon

    @property
    def competing(self) -> tuple[str, ...]:
        outcome = self.cases.schema.outcome
        assert isinstance(outcome, TimeOutcome)
        return outcome.competing

    @cached_property
    def curve(self) -> Curve:
        """Of the counted cases, as they are."""
        return self._kind.curve_of(self.counted.rows, self.counted.weights)

    @property
    def cohort(self) -> Curve:
        return self._kind.curve

    @cached_property
    def band(self) -> Band:
        times = self._curve_times
        risks, (low, high) = self._risks, self._alone.bounds(times)
        plain = wilson(risks[0], self.curve.worth(times))
        low, high = np.minimum(low[0, 0], plain[0]), np.maximum(high[0, 0], plain[1])
        return Band(times, risks[0], low, high, risks[1:].sum(axis=0))

    @property
    def median(self) -> float | None:
        """The first time at which the adjusted risk is a half; None if that is not reached."""
        reached = self._curve_times[self._risks[0] >= 0.5 - 1e-9]
        return float(reached[0]) if len(reached) else None

    @property
    def tally(self) -> Tally:
        """Of the counted patients, each by their closest row."""
        return self._tally(self._closest_curve, self.patients)

    @property
    def cohort_tally(self) -> Tally:
        return self._tally(self.cohort, self.cohort_patients)

    def figure(self, label: int = 0) -> Figure | None:
        return None if label and not self.competing else super().figure(label)

    def observed(self, label: int = 0) -> Figure | None:
        return None if label and not self.competing else super().observed(label)

    def overall(self, label: int = 0) -> Figure | None:
        if self.horizon > self.cohort.end or (label and not self.competing):
            return None
        risks, patients = self._kind.read(self.horizon)
        return _share(float(risks[label]), patients)

    def parts(self, label: int = 0) -> tuple[Floats, Floats]:
        curve = self.curve
        had = (curve.competing if label else curve.events) & (curve.times <= self.horizon)
        return curve.weights_at(self.horizon), 1.0 * had

    def to_json(self) -> dict[str, Any]:
        def part(read: Any, median: float | None) -> dict[str, Any]:
            risk = read(0)
            if not self.competing:
                free = risk and Figure(1 - risk.value, 1 - risk.high, 1 - risk.low)
                return {"survival": free and free.value, "interval": _ends(free), "median": median}
            rival = read(1)
            return {
                "incidence": risk and risk.value,
                "interval": _ends(risk),
                "median": median,
                "competing": rival and {"incidence": rival.value, "interval": _ends(rival)},
            }

        def counts(curve: Curve, patients: int) -> dict[str, int]:
            at_risk, events = (
                round(patients * curve.weights[which].sum())
                for which in (curve.times >= self.horizon, curve.events)
            )
            return {"at_risk": at_risk, "events": events}

        cohort = part(self.overall, self.cohort.median) | counts(self.cohort, self.cohort_patients)
        return {
            "horizon": self.horizon,
            **part(self.figure, self.median),
            **counts(self._closest_curve, self.patients),
            "cohort": cohort | {"cases": self.cohort_patients},
            "observed": part(self.observed, self.curve.median),
            "adjustments": self._adjustments(0, 1 if self.competing else -1),
        }

    def _by_chance(self, value: float, label: int) -> Figure | None:
        return None if self.horizon > self.curve.end else _share(value, self._worth)

    def _tally(self, curve: Curve, patients: int) -> Tally:
        over = curve.times <= self.horizon
        events, competing = over & curve.events, over & curve.competing
        lost = (curve.times < self.horizon) & ~events & ~competing
        states = events, competing, ~(events | competing | lost), lost
        return Tally(
            *_whole(np.array([patients * curve.weights[s].sum() for s in states])).tolist()
        )

    @cached_property
    def _worth(self) -> float:
        return float(self.curve.worth(np.array([self.horizon]))[0])

    @cached_property
    def _closest_curve(self) -> Curve:
        return self._kind.curve_of(self._closest_rows, np.ones(self.patients))

    @cached_property
    def _curve_times(self) -> Floats:
        times = np.unique([0.0, *self._alone.turns(), self.horizon, self.curve.end])
        return times[times <= self.curve.end]

    @cached_property
    def _risks(self) -> Floats:
        return self._alone.figures(self._curve_times)[0]

    @property
    def _kind(self) -> TimeKind:
        kind = self._batch.pooled.kind
        assert isinstance(kind, TimeKind)
        return kind


_OUTLOOKS: dict[OutcomeKind, type[ClassOutlook | NumberOutlook | TimeOutlook]] = {
    "class": ClassOutlook,
    "number": NumberOutlook,
    "time": TimeOutlook,
}


def outlooks(
    matcher: Matcher,
    calibration: Calibration,
    queries: Queries,
    votes: Votes,
    horizon: float | None = None,
    *,
    adjust: bool = True,
) -> list[Outlook | None]:
    """One for each query, whatever its precedent; None where its row of ``votes`` holds nobody.

    The votes need not have been found for these very codes. Without ``adjust``, an estimate is the
    counted cases' own figure.
    """
    cases = matcher.cases
    if cases.target.kind == "none" or not votes.effective.any():
        return [None] * len(queries)
    pooled, doubt = Pooled(kind_of(cases), queries, votes, 0.0), None
    if adjust:
        pooled, doubt = calibration.pool(matcher, queries, votes), calibration.doubt
    batch = _Batch(matcher, pooled, doubt, horizon_of(cases, horizon))
    outlook = _OUTLOOKS[cases.target.kind]
    return [outlook(batch, query) if some else None for query, some in enumerate(votes.effective)]
