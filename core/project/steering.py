"""Learns from the clinicians' marks, and shows what that would do before it is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casekin.arrays import Floats, Ints
from casekin.distances.comparisons import Comparisons, emphasised, feature_gaps, learn_weights
from casekin.distances.merging import pipelines_of
from casekin.distances.recipe import Recipe
from casekin.errors import CasekinError
from casekin.preparation.training import patient_folds
from casekin.progress import Progress, part, silent
from casekin.project.feedback import Feedback, Mark
from casekin.project.scores import Effect, outcome_score
from casekin.project.state import Change, State
from casekin.retrieval.asking import ask
from casekin.retrieval.matcher import MAIN, Matcher
from casekin.tables.text import counted

_POOL = 1_000
_REFERENCES = 8
_FOLDS = 5
_MOST_TERMS = 50_000_000
_MOST_SHIFTS = 6
_NEGLIGIBLE = 1e-6


@dataclass(frozen=True, eq=False)
class Proposal:
    base: State
    change: Change
    agreement: Effect | None
    """With marks that were not learned from; None when there are too few."""
    outcome: Effect | None
    """On stored cases that no mark names; None with no outcome."""
    unused: int
    """Marks whose cases have no feature in common any more."""

    @property
    def shifts(self) -> list[tuple[str, float, float]]:
        """The features whose share in the distance moves most, with the share before and after."""
        before, after = self.base.matcher, self.change.state.matcher
        assert before is not None and after is not None
        old, new = before.field_relevance, after.field_relevance
        moves = np.abs(new - old)
        most = [f for f in np.argsort(-moves, kind="stable")[:_MOST_SHIFTS] if moves[f] >= 0.005]
        return [(before.encoding.field_name(f), old[f], new[f]) for f in most]

    @property
    def cautions(self) -> list[str]:
        cautions = []
        steered = self.change.state.matcher
        if steered is not None and not steered.recipe.steering:
            cautions.append(
                "No weighting of the recorded features fits the marks better than none."
            )
        if self.agreement is None and self.change.state.feedback.kept:
            cautions.append(f"Testing on held-out marks takes marks on {_FOLDS} or more patients.")
        if self.outcome is None and self.base.cases.schema.outcome:
            cautions.append("Too few unmarked cases have an outcome to test the effect on it.")
        if self.unused:
            cautions.append(
                f"{counted(self.unused, 'mark')} could not be compared, and was not used."
            )
        return cautions

    def lines(self) -> list[str]:
        shifts = ", ".join(f"{name} {old:.0%} to {new:.0%}" for name, old, new in self.shifts)
        scores = [
            f"{s.text} {s.verdict.capitalize()}." for s in (self.agreement, self.outcome) if s
        ]
        return [f"Share in the distance: {shifts or 'no change'}.", *scores, *self.cautions]


def unsteered_recipe(recipe: Recipe) -> Recipe:
    return replace(recipe, feature_weights={}, steering=0.0)


def steered_recipe(
    matcher: Matcher, marks: Sequence[Mark], emphasis: Mapping[str, float]
) -> Recipe:
    lesson = _Lesson(matcher, marks, emphasis)
    return lesson.recipe(lesson.shares(np.arange(len(lesson.marks))))


def propose(state: State, emphasis: Mapping[str, float], progress: Progress = silent) -> Proposal:
    """Steering by all of the project's marks and by ``emphasis``, against the distance as it is."""
    if state.matcher is None:
        raise CasekinError("There is no distance to steer yet. Learn one first.")
    matcher, marks = state.matcher, state.feedback.marks
    emphasis = {name: factor for name, factor in emphasis.items() if factor != 1}
    lesson = _Lesson(matcher, marks, emphasis, part(progress, 0, 0.4))
    recipe = lesson.recipe(lesson.shares(np.arange(len(lesson.marks))))
    steered = replace(state, feedback=Feedback(marks, (), emphasis))
    steered = steered.under(matcher.adjusted(recipe), part(progress, 0.4, 0.7))
    details = {"marks": len(marks), "emphasis": emphasis, "share": round(recipe.steering, 3)}
    named = [matcher.cases.row_of(one) for mark in lesson.marks for one in mark.stored_ids]
    outcome = outcome_score(state, steered, named, part(progress, 0.7, 1))
    return Proposal(
        state,
        Change(steered, "steer", details),
        lesson.agreement(),
        outcome,
        len(marks) - len(lesson.marks),
    )


def unsteering(state: State) -> Change:
    """The distance as it was learned. The marks are kept, to be learned from again."""
    assert state.matcher is not None
    plain = state.under(state.matcher.adjusted(unsteered_recipe(state.matcher.recipe)))
    return Change(replace(plain, feedback=Feedback((), state.feedback.marks)), "unsteer")


class _Lesson:
    """The marks as comparisons under the distance without steering."""

    def __init__(
        self,
        matcher: Matcher,
        marks: Sequence[Mark],
        emphasis: Mapping[str, float],
        progress: Progress = silent,
    ) -> None:
        self._matcher = matcher.adjusted(unsteered_recipe(matcher.recipe))
        names = matcher.encoding.names
        for name, factor in emphasis.items():
            if name not in names:
                raise CasekinError(f'"{name}" is not a feature that cases are matched on.')
            if not 0.01 <= factor <= 100:
                raise CasekinError(f'The factor for "{name}" must be from 0.01 to 100.')
        if sum(1 if mark.farther else _REFERENCES for mark in marks) * len(names) > _MOST_TERMS:
            raise CasekinError(
                f"{len(marks):,} marks are too many for {len(names):,} features. "
                "Undo the import, and import fewer."
            )
        self._factors = np.array([emphasis.get(name, 1.0) for name in names])
        in_id_order = np.argsort(matcher.cases.id_ranks)
        self._pool = np.random.default_rng(matcher.recipe.seed).permutation(in_id_order)[:_POOL]
        self.marks: list[Mark] = []
        self._compared: list[Comparisons] = []
        for done, mark in enumerate(marks):
            progress(done / len(marks))
            if (comparisons := self._comparisons(mark)) is not None:
                self.marks.append(mark)
                self._compared.append(comparisons)

    def shares(self, which: Ints) -> Floats:
        shares: Floats = np.zeros(len(self._factors))
        if len(which):
            shares = learn_weights(_joined([self._compared[mark] for mark in which]))
        if (self._factors != 1).any():
            shares = emphasised(shares, self._matcher.relevance, self._factors)
        return shares

    def recipe(self, shares: Floats) -> Recipe:
        named = pd.Series(shares).groupby(list(self._matcher.encoding.names), sort=False).sum()
        weights = {name: share for name, share in named.items() if share > _NEGLIGIBLE}
        steering = min(1.0, sum(weights.values()))
        return replace(self._matcher.recipe, feature_weights=weights, steering=steering)

    def agreement(self) -> Effect | None:
        """Cross-validated. All marks about one patient are held out together."""
        _, about = np.unique([repr(mark.patient) for mark in self.marks], return_inverse=True)
        if len(set(about.tolist())) < _FOLDS:
            return None
        folds = patient_folds(about, _FOLDS, self._matcher.recipe.seed)
        agreed = np.empty((2, len(self.marks)))
        for fold in range(_FOLDS):
            shares = self.shares(np.flatnonzero(folds != fold))
            for mark in np.flatnonzero(folds == fold):
                own = self._compared[mark]
                steered = (1 - shares.sum()) * own.learned + own.features @ shares
                agreed[:, mark] = (np.sign([own.learned, steered]) + 1) / 2 @ own.weights
        return Effect.of(
            "Agreement with the marks, against no steering",
            counted(len(self.marks), "held-out mark"),
            about,
            lambda side, weights: weights @ agreed[side] / weights.sum(axis=1),
        )

    def _comparisons(self, mark: Mark) -> Comparisons | None:
        """A pair says that the case is closer, or farther, than cases from near to middling."""
        matcher, cases = self._matcher, self._matcher.cases
        try:
            query = ask(matcher, mark.patient)
            named = [cases.row_of(one) for one in (mark.case, mark.farther) if one is not None]
        except CasekinError:  # made before the columns were changed
            return None
        rows = np.array(named)
        if mark.farther is None:
            own = cases.patients[np.r_[rows, query.rows[query.rows >= 0]]]
            rows = np.r_[rows, self._pool[~np.isin(cases.patients[self._pool], own)]]
        learned = matcher.distances(query, rows)[0] / self._scale
        others = 1 + np.argsort(learned[1:], kind="stable")[: np.sum(~np.isnan(learned[1:]))]
        if np.isnan(learned[0]) or len(others) == 0:
            return None
        if mark.farther is None:
            ranks = np.geomspace(1, max(1, len(others) // 2), _REFERENCES).round().astype(int)
            others = others[ranks - 1]
        graded = matcher.encoding.graded
        gaps = feature_gaps(graded(query.codes), graded(matcher.codes[rows[np.r_[0, others]]]))
        sign = -1 if mark.relation == "not alike" else 1
        weights = np.full(len(others), 1 / len(others))
        return Comparisons(
            sign * (learned[others] - learned[0]), sign * (gaps[1:] - gaps[0]), weights
        )

    @property
    def _scale(self) -> float:
        """As the steered distance divides by it. Merged views are on the common scale already."""
        matcher = self._matcher
        return 1.0 if matcher.view_weights else pipelines_of(matcher.indexes[MAIN].model)[0].scale


def _joined(parts: list[Comparisons]) -> Comparisons:
    return Comparisons(
        np.concatenate([one.learned for one in parts]),
        np.concatenate([one.features for one in parts]),
        np.concatenate([one.weights for one in parts]),
    )
