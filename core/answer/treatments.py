"""How each treatment went among patients like this one. Nothing here ranks or recommends."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from casekin.answer.practice import adjusted_title, practice_notices
from casekin.answer.statements import Statement
from casekin.arrays import Bools, Ints
from casekin.cases.classes import chosen_class
from casekin.cases.treatment_design import Treatment
from casekin.cases.wording import outcome_title
from casekin.evidence.estimate.estimates import horizon_of
from casekin.evidence.explain.reasons import feature_title, value_text
from casekin.evidence.outlooks.base import Figure
from casekin.evidence.treatments.balance import Balance, balance_of, e_value
from casekin.evidence.treatments.comparing import Comparison
from casekin.evidence.treatments.gaps import Border, Gap, GapCondition
from casekin.evidence.treatments.peers import FEWEST, Obstacle, Peers
from casekin.evidence.wording import together
from casekin.notices import Notice
from casekin.tables.text import counted

if TYPE_CHECKING:
    from casekin.answer.answer import Answer

_CLOSEST = 3
_MOST_BALANCED = 12
_NEVER: tuple[Obstacle, ...] = ("rule", "unlikely")


@dataclass(frozen=True, eq=False)
class TreatmentOption:
    name: str
    """As it is stored."""
    title: str
    place: int | None
    """Among the options that are modelled."""
    patients: int
    among: int
    narrowed: str
    """What marks out those that it is counted among, unless they are all the similar patients."""
    closest: Ints
    """Places among the similar cases."""


@dataclass(frozen=True, eq=False)
class Result:
    """One outcome under one option."""

    answer: "Answer"
    comparison: Comparison
    option: TreatmentOption
    reference: TreatmentOption

    @property
    def statement(self) -> Statement | None:
        return self.answer.statement

    @property
    def obstacle(self) -> Obstacle:
        return self._obstacle(self.option)

    @property
    def comparable(self) -> bool:
        return not (self.obstacle or self._obstacle(self.reference))

    def figure(self, label: int) -> Figure | None:
        place = self.option.place
        return None if place is None or self.obstacle else self.comparison.figure(place, label)

    def difference(self, label: int) -> Figure | None:
        own, other = self.option.place, self.reference.place
        if own is None or other is None or own == other or not self.comparable:
            return None
        return self.comparison.difference(own, other, label)

    def e_values(self, label: int) -> tuple[float, float] | None:
        """For the difference, and for the end of its interval that is nearer to none."""
        difference = self.difference(label)
        return self._e_values(difference, label) if difference else None

    def _e_values(self, difference: Figure, label: int) -> tuple[float, float]:
        assert self.reference.place is not None
        start = self.comparison.value(self.reference.place, label)
        nearer = min(max(0.0, difference.low), difference.high)
        ratio = self.comparison.measure.risk_ratio
        return e_value(ratio(start, difference.value)), e_value(ratio(start, nearer))

    def to_json(self) -> dict[str, Any]:
        measure = self.comparison.measure
        figures = [figure for label in measure.labels if (figure := self.figure(label))]
        chosen = chosen_class(self.answer.cases)
        label = measure.usual if chosen is None else chosen
        difference = self.difference(label)
        strengths = difference and self._e_values(difference, label)
        return {
            "comparable": self.comparable,
            "estimate": measure.to_json(figures) if figures else None,
            "difference": difference
            and {"value": difference.value, "interval": [difference.low, difference.high]},
            "e_value": strengths and dict(zip(("value", "limit"), strengths, strict=True)),
            "obstacle": self.obstacle or (None if self.comparable else "reference"),
        }

    def _obstacle(self, option: TreatmentOption) -> Obstacle:
        return "few" if option.place is None else self.comparison.obstacles[option.place]


@dataclass(frozen=True, eq=False)
class Treatments:
    answer: "Answer"
    peers: Peers

    @property
    def stated(self) -> Treatment:
        stated = self.answer.cases.schema.treatment
        assert stated is not None
        return stated

    @property
    def title(self) -> str:
        return self.peers.practice.options.column.title

    @cached_property
    def options(self) -> list[TreatmentOption]:
        """The reference first, and then in the column's own order."""
        every, modelled = self.peers.practice.options, self.peers.practice.models.options
        given = every.given[self.peers.similar.rows]
        later = every.landmark.later if every.landmark else np.zeros(len(every.given), bool)
        options, later = [], later[self.peers.similar.rows]
        for level in every.order:
            name = every.column.categories[level]
            place = modelled.index(name) if name in modelled else None
            among, narrowed = self._among(place)
            had = among & (given == level)
            counts = self._patients(had), self._patients(among), narrowed
            options.append(
                TreatmentOption(
                    name, every.name(level), place, *counts, self._closest(had & ~later)
                )
            )
        return options

    @cached_property
    def results(self) -> dict[str, list[Result]]:
        """By outcome, one for each of ``options``."""
        answer, results = self.answer, {}
        names = answer.basis.names
        for name, one in (answer.each or dict.fromkeys(names, answer)).items():
            horizon = horizon_of(one.cases, one.horizon)
            study = answer.basis.root.studies.of(name, horizon, self.peers.fold)
            comparison = study.compare(self.peers, one.summary.outlook)
            results[name] = [Result(one, comparison, o, self.options[0]) for o in self.options]
        return results

    @cached_property
    def balance(self) -> Balance | None:
        """None unless two options are open."""
        return balance_of(self.peers, self.peers.open) if len(self.peers.open) > 1 else None

    @property
    def balance_rows(self) -> list[tuple[str, float, float, float]]:
        """The features that were least alike: in the cohort, among similar cases, and adjusted."""
        if (balance := self.balance) is None:
            return []
        gaps = np.stack([balance.cohort, balance.before, balance.after], axis=1)
        order = np.argsort(-gaps.max(axis=1), kind="stable")[:_MOST_BALANCED]
        rows = zip(order.tolist(), gaps[order].tolist(), strict=True)
        return [(self._title(f), a, b, c) for f, (a, b, c) in rows if a or b or c]

    def why_not(self, result: Result) -> str:
        """Why an option has no difference for an outcome; empty if it has, or needs none."""
        option, reference = result.option, result.reference
        gap = None if option.place is None else self.peers.gap(option.place)
        reasons: dict[Obstacle, str] = {
            "": "" if result.comparable else f"No difference, as {reference.title} has no figure.",
            "rule": f"Patients like this one almost never had it: {gap and self._gap(gap)}.",
            "unlikely": "Patients like this one almost never had it."
            if option.patients <= option.among / 10
            else "Too few patients who were as unlikely to get it as this one had it.",
            "few": self._too_few(option),
            "alone": "Too few patients had any other option to compare it with.",
            "follow-up": "Those who had it were not followed for long enough.",
            "no-estimate": f"There is no estimate of {outcome_title(result.answer.cases)}.",
            "landmark": "The horizon is no later than the landmark. Choose a longer one.",
            "start-unknown": "No figure is given until you say when the treatment started.",
        }
        return reasons[result.obstacle]

    def notices(self) -> Iterator[Notice]:
        unlike = self.balance.unlike if self.balance else np.zeros(0, np.int64)
        return practice_notices(self.peers.practice, unlike)

    def to_json(self) -> dict[str, Any]:
        return {"treatments": self.entries(), "treatment": self._adjustment()}

    def entries(self) -> list[dict[str, Any]]:
        answer, rows = self.answer, self.peers.similar.rows
        chosen = answer.question.outcome or next(iter(self.results), None)
        nothing = {"comparable": False, "estimate": None, "difference": None}
        entries = []
        for place, option in enumerate(self.options):
            each = {name: results[place].to_json() for name, results in self.results.items()}
            for own in each.values() if self.stated.randomised else ():
                own["e_value"] = None
            entries.append(
                {"name": option.name, "cases": option.patients, "among": option.among}
                | (each[chosen] if chosen else nothing)
                | {"closest": answer.cases.ids[rows[option.closest]].tolist()}
                | ({"outcomes": each} if answer.each else {})
            )
        return entries

    def _adjustment(self) -> dict[str, Any]:
        landmark = self.peers.practice.options.landmark
        keys = ("feature", "cohort", "before", "after")
        return {
            "column": self.stated.column,
            "randomised": self.stated.randomised,
            "adjusted_for": [*self.answer.matcher.encoding.field_names, *self.setting],
            "landmark": landmark and landmark.time,
            "balance": [dict(zip(keys, row, strict=True)) for row in self.balance_rows],
        }

    @property
    def setting(self) -> tuple[str, ...]:
        """The columns of calendar time and site that are adjusted for, though not matched on."""
        return self.peers.practice.models.setting.columns

    def _title(self, feature: int) -> str:
        return adjusted_title(self.peers.practice, feature)

    def _too_few(self, option: TreatmentOption) -> str:
        if option.place in self.peers.open:
            return "Too few similar patients had it with this outcome recorded."
        practice = self.peers.practice
        if apart := [gap for gap in practice.models.gaps if practice.is_of_setting(gap)]:
            width = self.answer.matcher.codes.shape[1]
            titles = {self._title(f): None for gap in apart for f in gap.features if f >= width}
            return (
                "The options were given at different times or sites, and too few patients with "
                f"the same {together(list(titles))} could have had either."
            )
        if option.patients >= 2 * FEWEST and practice.models.gaps:
            return "Too few of those who had it could have had another option."
        return "Too few similar patients had it."

    def _among(self, place: int | None) -> tuple[Bools, str]:
        """With no two options to compare, all are counted among those like the patient in that."""
        peers = self.peers
        closed = [at for at, obstacle in enumerate(peers.obstacles) if obstacle in _NEVER]
        if place not in closed:
            place = closed[0] if closed and len(peers.open) < 2 else None
        if place is None or (among := peers.alike_in_choice(place)).all():
            return np.ones(len(peers.similar), bool), ""
        gap = peers.gap(place)
        return among, self._conditions(gap) if gap else "alike in what decided the treatment"

    def _patients(self, which: Bools) -> int:
        return int(np.count_nonzero(np.bincount(self.peers.patients[which])))

    def _closest(self, which: Bools) -> Ints:
        places = np.flatnonzero(which)
        patients = self.peers.patients[places]
        return places[np.sort(np.unique(patients, return_index=True)[1])[:_CLOSEST]]

    def _gap(self, gap: Gap) -> str:
        cases = f"{counted(gap.cases, 'patient')} {self._conditions(gap)}"
        return f"{f'{gap.had:,}' if gap.had else 'none'} of the {cases} did"

    def _conditions(self, gap: Gap) -> str:
        return together([self._condition(one) for one in gap.conditions])

    def _condition(self, one: GapCondition | Border) -> str:
        matcher = self.answer.matcher
        if isinstance(one, Border):
            titles = [feature_title(matcher, feature) for feature in one.features]
            named = titles if len(titles) <= 4 else [*titles[:3], "others"]
            return f"like this one in {together(named)} taken together"
        value = "" if one.side == "blank" else value_text(matcher, one.feature, one.code)
        side = {"equal": f"“{value}”", "blank": "not recorded"}.get(one.side)
        return f"with {feature_title(matcher, one.feature)} {side or f'{one.side} {value}'}"
