"""The similar patients among whom options are compared, and which options were open to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from casekin.arrays import Bools, Codes, Floats, Ints
from casekin.cases.treatment import Options, options_of
from casekin.evidence.estimate.votes import Counted, Nearest, weigh
from casekin.evidence.treatments.gaps import Gap, GapCondition, least_chances
from casekin.evidence.treatments.models import NOBODY, Models, drawn_rows, given_of, one_each
from casekin.evidence.treatments.modifiers import Candidates
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries
from casekin.threads import blocks

Obstacle = Literal[
    "", "rule", "unlikely", "few", "alone", "follow-up", "no-estimate", "landmark", "start-unknown"
]
"""Why an option has no figure: patients like this one almost never had it, by a plain rule or
all in all; too few of them did; the cohort has too few of any other; they were not followed for
long enough; the patient has no estimate; the outcome can't be counted from the landmark; or it is
an open question when the treatment started."""

FEWEST = 10
"""The patients that an option's cases must be worth."""

_COUNT = 14.0  # times the root of the number of cases times that of options
_LEAST, _MOST = 150, 3000
_SAMPLE, _CELLS = 8000, 10_000_000
_IN_A_GAP = 1e-3
_NEARLY_ALL = 0.97
_SETTINGS = 40


class ByRow:
    """What ``work`` gives for stored rows, each worked out when it is first asked for."""

    def __init__(self, size: int, work: Callable[[Ints], Floats]) -> None:
        self._work, self._done = work, np.zeros(size, bool)
        self._values: dict[None, Floats] = {}

    def __getitem__(self, rows: Ints) -> Floats:
        if len(new := rows[~self._done[rows]]):
            values = self._work(new)
            # Pages share this between threads, and only one array may ever be kept.
            self._values.setdefault(None, np.empty((len(self._done), *values.shape[1:])))
            self._values[None][new], self._done[new] = values, True
        return self._values[None].take(rows, axis=0)


@dataclass(frozen=True, eq=False)
class Practice:
    """Who in the cohort was given what. Nothing here reads an outcome."""

    matcher: Matcher
    models: Models

    @cached_property
    def options(self) -> Options:
        return options_of(self.matcher.cases)

    @cached_property
    def codes(self) -> Codes:
        """The features, and then the setting."""
        return self.models.setting.beside(self.matcher.codes, self.matcher.cases)

    def is_of_setting(self, gap: Gap) -> bool:
        return max(gap.features) >= self.matcher.codes.shape[1]

    @cached_property
    def given(self) -> Ints:
        """As ``Models.options`` numbers them."""
        return given_of(self.matcher.cases, self.models.options)

    @cached_property
    def folds(self) -> Ints:
        return self.models.folds_of(self.matcher.cases.patients)

    @cached_property
    def sample(self) -> Ints:
        """Cases that stand for the cohort, one for a patient."""
        rows = one_each(self.matcher.cases, drawn_rows(self.matcher, self.given))
        return rows[: min(_SAMPLE, _CELLS // self.codes.shape[1])]

    @cached_property
    def shares(self) -> Floats:
        counts = np.bincount(self.given[self.given >= 0], minlength=len(self.models.options))
        return counts / max(counts.sum(), 1)

    @cached_property
    def chances(self) -> ByRow:
        """Of each option."""
        codes = self.codes
        return ByRow(len(codes), lambda rows: self._chances(codes[rows], self.folds[rows]))

    @cached_property
    def closed(self) -> Bools:
        """Cases by options: whether a rule of practice kept it from them."""
        closed = np.zeros((len(self.given), len(self.models.options)), bool)
        for gap in self.models.gaps:
            for block in blocks(len(closed), _SAMPLE):
                closed[block, gap.option] |= gap.holds(self.codes[block])
        return closed

    @cached_property
    def telltales(self) -> Ints:
        """The features that set all who had one option apart from all who had another."""
        given, features = self.given[self.sample], set()
        for gap in self.models.gaps:
            match gap.conditions:
                case (GapCondition(feature),) if not self.is_of_setting(gap):
                    within = np.bincount(given, gap.holds(self.codes)[self.sample])
                    if (within > _NEARLY_ALL * np.bincount(given)).any():
                        features.add(feature)
        return np.array(sorted(features), dtype=np.int64)

    @cached_property
    def candidates(self) -> Candidates:
        assert self.models.choice is not None
        return Candidates(self.models.choice.variables)

    @cached_property
    def traits(self) -> ByRow:
        """The candidates' values."""
        codes = self.codes
        return ByRow(len(codes), lambda rows: self.candidates.read(codes[rows]))

    @cached_property
    def lines(self) -> ByRow:
        """The variables' values."""
        codes, variables = self.codes, self.candidates.variables
        return ByRow(len(codes), lambda rows: variables.read(codes[rows], base=False).lines)

    @cached_property
    def spreads(self) -> Floats:
        """Of ``lines``."""
        return np.maximum(self.lines[self.sample].std(axis=0), 1e-9)

    def balancing(self, rows: Ints, among: tuple[int, ...]) -> Floats:
        """Overlap weights (Li and Li 2019), under which those given each option look alike."""
        inverse = 1 / self.chances[rows].clip(1e-6)
        kept = (self.given[rows, None] == among).any(axis=1)
        own = inverse[np.arange(len(rows)), self.given[rows]]
        if (sampling := self.matcher.cases.timeline.weights) is not None:
            own = own * sampling[rows]
        return kept * own / inverse[:, among].sum(axis=1)

    def peers(self, queries: Queries, allowed: Bools | None = None) -> list["Peers"]:
        """A difference needs more cases than an estimate does, but never most of the cohort."""
        cases, treated = self.matcher.cases, self.options.given >= 0
        size = int(treated.sum())
        count = min(_COUNT * np.sqrt(size * max(len(self.models.options), 2)), size / 2, _MOST)
        allowed = treated if allowed is None else allowed & treated
        folds = np.where(queries.rows < 0, NOBODY, self.folds[queries.rows])
        chances: Floats = np.zeros((len(queries), 0))
        traits, width = chances, len(self.models.setting.columns)
        codes = np.pad(queries.codes, ((0, 0), (0, width)), constant_values=np.nan)
        if self.models.choice is not None:
            chances = self._in_any_setting(codes, folds)
            traits = self.candidates.read(codes)
        found = []
        for at, near in enumerate(
            self.matcher.search(queries, max(int(count), _LEAST), allowed=allowed)
        ):
            similar = Counted(near.rows, near.distances, np.zeros(0), 0.0)
            if len(near):
                nearest = Nearest(near.rows[None], near.distances[None])
                similar = weigh(nearest, cases.patients, "tapered").of(0)
            own = codes[at : at + 1], int(folds[at]), chances[at], traits[at]
            found.append(Peers(self, *own, similar))
        return found

    def _in_any_setting(self, codes: Codes, folds: Ints) -> Floats:
        """A patient's chances, as their mean over the times and sites of some stored cases."""
        width = self.matcher.codes.shape[1]
        settings = self.codes[self.sample[: _SETTINGS if codes.shape[1] > width else 1], width:]
        placed = (np.hstack([codes[:, :width], np.tile(s, (len(codes), 1))]) for s in settings)
        return np.mean([self._chances(one, folds) for one in placed], axis=0)

    def _chances(self, codes: Codes, folds: Ints) -> Floats:
        assert self.models.choice is not None
        chances = self.models.choice.figures(codes, folds, np.zeros(1))[..., 0]
        for gap in self.models.gaps:
            within = gap.holds(codes)
            chances[within, gap.option] = chances[within, gap.option].clip(max=_IN_A_GAP)
        return chances / chances.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Peers:
    """Options are numbered as in ``Models.options``."""

    practice: Practice
    codes: Codes
    fold: int
    chances: Floats
    """That a patient like this one was given each option."""
    traits: Floats
    similar: Counted
    _weights: dict[tuple[int, ...], Floats] = field(default_factory=dict, init=False)

    @cached_property
    def given(self) -> Ints:
        return self.practice.given[self.similar.rows]

    @cached_property
    def patients(self) -> Ints:
        """A number from 0 for each similar case's patient."""
        return np.unique(
            self.practice.matcher.cases.patients[self.similar.rows], return_inverse=True
        )[1]

    def gap(self, option: int) -> Gap | None:
        return next((gap for gap in self._gaps if gap.option == option), None)

    @cached_property
    def _gaps(self) -> list[Gap]:
        own = (gap for gap in self.practice.models.gaps if not self.practice.is_of_setting(gap))
        return [gap for gap in own if gap.holds(self.codes)[0]]

    @cached_property
    def obstacles(self) -> tuple[Obstacle, ...]:
        """Those that hold for every outcome."""
        practice, given = self.practice, self.given
        options = range(len(practice.models.options))
        if len(options) == 1:
            return ("alone",)
        if practice.models.choice is None or not len(self.similar):
            few: tuple[Obstacle, ...] = ("few",)
            return few * len(options)
        unlikely = self.chances < least_chances(practice.shares)
        possible = [one for one in options if not (unlikely[one] or self.gap(one))]
        had_a_choice = ~practice.closed[self.similar.rows][:, possible].any(axis=1)
        weights = self.similar.weights * had_a_choice

        def obstacle(option: int) -> Obstacle:
            if self.gap(option):
                return "rule"
            if unlikely[option]:
                return "unlikely"
            return "few" if self.worth(weights, given == option) < FEWEST else ""

        return tuple(map(obstacle, options))

    @cached_property
    def open(self) -> tuple[int, ...]:
        return tuple(option for option, obstacle in enumerate(self.obstacles) if not obstacle)

    def weights(self, among: tuple[int, ...]) -> Floats:
        """Of the similar cases: for closeness, and for balance ``among`` some options."""
        if among not in self._weights:
            balancing = self.practice.balancing(self.similar.rows, among)
            self._weights[among] = self.similar.weights * balancing
        return self._weights[among]

    @cached_property
    def centre(self) -> Floats:
        """The similar cases' mean traits."""
        weights = self.weights(self.open)
        return np.einsum(
            "c,cj->j", weights / weights.sum(), self.practice.traits[self.similar.rows]
        )

    def worth(self, weights: Floats, which: Bools) -> float:
        """The equally weighted patients that some of the similar cases amount to."""
        totals = np.bincount(self.patients, weights * which)
        return float(totals.sum() ** 2 / ((totals**2).sum() or 1.0))

    def alike_in_choice(self, option: int) -> Bools:
        """The similar cases to whom ``option`` was as closed as to the patient; else all of them.

        The distance is learned from the outcome, and may care little for what decided treatment.
        """
        practice, rows = self.practice, self.similar.rows
        if gap := self.gap(option):
            return gap.holds(practice.codes[rows])
        if self.obstacles[option] != "unlikely":
            return np.ones(len(rows), bool)
        chances = practice.chances[rows][:, option]
        enough = np.sort(chances)[: 2 * FEWEST][-1]
        return chances <= max(least_chances(practice.shares)[option], enough)
