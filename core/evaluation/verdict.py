"""What a validation comes to, in plain words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.cases.classes import class_phrase, feared_class
from casekin.cases.horizons import time_text
from casekin.cases.wording import (
    class_name,
    competing_name,
    event_name,
    event_phrase,
    outcome_title,
)
from casekin.evaluation.level_words import judge
from casekin.evaluation.metrics import METRICS, metric_of, of_class
from casekin.evaluation.validation import Tested, Validation
from casekin.evidence.scores.skill import MAIN, Score
from casekin.evidence.wording import number, percent, percents
from casekin.retrieval.queries import listed

_MAIN = {main.name for main in MAIN.values()}
_LEAST_COVERAGE = 0.85
_MOST_OTHERS = 3


@dataclass(frozen=True)
class Verdict:
    sentence: str
    details: tuple[str, ...] = ()
    best: str | None = None
    """The distance to use; None if none clearly beats guessing."""
    plainly: str = ""
    """What the best score means for a pair of patients."""
    faults: tuple[str, ...] = ()
    """Where the estimates cannot be taken at face value, however well they rank."""
    level: tuple[str, ...] = ()
    """What else there is to say of their level."""

    @property
    def text(self) -> str:
        parts = self.sentence, *self.faults, self.plainly, *self.level, *self.details
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class _Contest:
    """Methods ranked by one score. "Clearly" allows for having picked the best of several."""

    methods: list[Tested]
    metric: str

    @property
    def best(self) -> Tested:
        better = METRICS[self.metric].better
        return max(self.methods, key=lambda method: better * method.scores[self.metric].value)

    def lead_over(self, other: Tested, metric: str | None = None) -> int:
        metric = metric or self.metric
        ours, theirs = self.best.scores[metric], other.scores[metric]
        return ours.lead_over(theirs, METRICS[metric].better, len(self.methods))

    def beats(self, guess: Tested) -> bool:
        chance = guess.scores[self.metric].value
        return self.best.scores[self.metric].beats(chance, len(self.methods))

    def value(self, method: Tested | None = None) -> str:
        name = METRICS[self.metric].title
        score = (method or self.best).scores[self.metric]
        return f"{name if name.isupper() else name.lower()} {figure(score.value)}"


def verdict(validation: Validation, cases: CaseBase, chosen: str | None = None) -> Verdict:
    """The level of the method ``chosen`` is judged too: the best may not be the one in use."""
    said, leader = _on_ranking(validation, cases), validation.leader
    judged = judge(validation, leader, cases)
    faults, level = list(judged.faults), list(judged.remarks)
    if said.best not in (None, leader.name) and (first := faults or level):
        first[0] = _with(leader, first[0])
    if faults and said.plainly:
        said = replace(
            said, sentence=f"{said.sentence} But don't take the estimates at face value."
        )
    about_leader = len(faults)
    others = [m for m in validation.of_role("result") if m.is_distance and m.name != chosen]
    if (own := validation.method(chosen or "")) and own is not leader:
        judged = judge(validation, own, cases)
        faults += [_with(own, fault) for fault in judged.faults]
        level += [_with(own, remark) for remark in judged.remarks[: not judged.faults]]
    if not faults:  # or a sound leader would seem to speak for them all
        found = ((m, judge(validation, m, cases).faults) for m in others if m is not leader)
        faults = [_with(method, theirs[0]) for method, theirs in found if theirs][:_MOST_OTHERS]
    if len(faults) > about_leader and said.plainly and said.best == leader.name:
        said = replace(said, plainly=_with(leader, said.plainly))
    return replace(said, faults=tuple(faults), level=tuple(level))


def _with(method: Tested, sentence: str) -> str:
    return f"With “{method.title}”, {sentence[0].lower()}{sentence[1:]}"


def _on_ranking(validation: Validation, cases: CaseBase) -> Verdict:
    metric = validation.metric
    scored = [m for m in validation.of_role("result", "baseline") if metric in m.scores]
    if not scored:
        return Verdict("The tested patients are too few, or too alike in outcome, to give a score.")
    distances = [m for m in scored if m.is_distance]
    models = [m for m in scored if not m.is_distance]
    field = _Contest(distances or models, metric)
    rivals = _Contest(models, metric) if distances and models else None
    best, guess = field.best, validation.of_role("guess")[0]
    unseen = f"{validation.truth.patient_count:,} patients it never saw"

    if not field.beats(guess):
        said = [
            f"The best, “{best.title}”, has {field.value()}; guessing has {field.value(guess)}."
        ]
        if rivals and rivals.beats(guess):
            said.append(f"“{rivals.best.title}” does beat guessing, with {rivals.value()}.")
        return Verdict(
            f"No {'distance' if distances else 'model'} clearly beats guessing on {unseen}, "
            "so don't read the outcomes of similar cases as a forecast.",
            tuple(said),
        )

    plain, several = validation.method("gower"), len(field.methods) > 1
    did = "did best" if several else "beat guessing"
    sentence = f"“{best.title}” {did} on {unseen} ({field.value()})"
    if best is plain and several:
        sentence += ": no learned distance improves on it here"
    elif plain and best is not plain:
        ahead = "clearly ahead of" if field.lead_over(plain) > 0 else "but not clearly better than"
        sentence += f", {ahead} {plain.title.lower()} ({figure(plain.scores[metric].value)})"
    details = *_KINDS[validation.truth.kind].details(cases, field, guess), *_rivals(field, rivals)
    plainly = performance_words(cases, best.scores[metric]) if metric in _MAIN else ""
    return Verdict(f"{sentence}.", details, best.name if distances else None, plainly)


def in_plain_words(cases: CaseBase, validation: Validation, distance: str) -> str:
    """How ``distance`` did on patients it never saw. Empty if it was not among those asked for."""
    method, main = validation.method(distance), MAIN[validation.truth.kind].name
    if method is None or method.role != "result" or main not in method.scores:
        return ""
    plain = "" if validation.plan.adjusted else " That test left the estimates unadjusted."
    faults = " ".join(judge(validation, method, cases).faults)
    off = f" In that test: {faults[0].lower()}{faults[1:]}" if faults else ""
    return performance_words(cases, method.scores[main]) + plain + off


def performance_words(cases: CaseBase, score: Score) -> str:
    """A held-out AUC, R² or concordance as a sentence that needs no statistics."""
    # Rounding never makes a score perfect.
    ends = score.value, score.low, score.high
    value, low, high = (int(np.clip(round(100 * end), 0, 99 + (end >= 1))) for end in ends)
    said = _KINDS[cases.target.kind].ranking(cases, value)
    chance = round(100 * MAIN[cases.target.kind].chance)
    return f"{said} (likely {low} to {high}; guessing gets {chance})."


def horizon_words(cases: CaseBase, validation: Validation) -> str:
    """Which risk the Brier score and the calibration are of. Empty unless the outcome is a time."""
    if validation.truth.horizon is None:
        return ""
    risk = f"risk of {event_name(cases)} by {time_text(cases, validation.truth.horizon)}"
    rival = competing_name(cases)
    return (
        f"The Brier score and the calibration are of the {risk}"
        + f", allowing for {rival}" * bool(rival)
        + "."
    )


def _told_apart(cases: CaseBase, times: int) -> str:
    pair = f"one with a given {outcome_title(cases)} and one with another"
    if len(cases.target.classes) == 2:
        feared = feared_class(cases)
        pair = f"one recorded as {class_phrase(cases, feared)} "
        pair += f"and one as “{class_name(cases, 1 - feared)}”"
    return f"Of two patients, {pair}, it told which was which {times} times in 100"


def _class_details(cases: CaseBase, field: _Contest, guess: Tested) -> Iterator[str]:
    ours, base = (method.scores["accuracy"].value for method in (field.best, guess))
    unclear = "" if field.lead_over(guess, "accuracy") > 0 else ", which it does not clearly beat"
    yield (
        f"Its likeliest outcome was right for {percent(ours)} of patients. "
        f"Always naming the commonest among them is right for {percent(base)}{unclear}."
    )
    for place, name in enumerate(cases.target.classes):
        covered = field.best.scores.get(of_class("coverage", name))
        if covered and covered.high < _LEAST_COVERAGE:
            yield (
                f"“{class_name(cases, place)}” was among the outcomes it called plausible for only "
                f"{percent(covered.value)} of the patients who had it; the aim is 90%."
            )


def _number_details(_: CaseBase, field: _Contest, guess: Tested) -> Iterator[str]:
    ours, base = (number(method.scores["mae"].value) for method in (field.best, guess))
    yield f"Its estimate was off by {ours} on average; their own mean is off by {base}."


@dataclass(frozen=True)
class _Words:
    ranking: Callable[[CaseBase, int], str]
    details: Callable[[CaseBase, _Contest, Tested], Iterator[str]] = lambda *_: iter(())


_KINDS = {
    "class": _Words(_told_apart, _class_details),
    "number": _Words(
        lambda cases, parts: (
            f"It foresaw {parts}% of the differences between patients in {outcome_title(cases)}"
        ),
        _number_details,
    ),
    "time": _Words(
        lambda cases, times: (
            f"Of two patients, it ranked the one who {event_phrase(cases)} first "
            f"as the higher risk {times} times in 100"
        )
    ),
}


def _rivals(field: _Contest, rivals: _Contest | None) -> Iterator[str]:
    if rivals:
        words = {1: "clearly better than", 0: "about as well as", -1: "clearly worse than"}
        yield (
            f"It did {words[field.lead_over(rivals.best)]} the best standard model "
            f"({rivals.best.title.rpartition(': ')[2]}, {rivals.value()}), "
            "which shows no similar cases."
        )
    others = (m for m in field.methods if m is not field.best and m.name != "gower")
    if close := [f"“{other.title}”" for other in others if field.lead_over(other) <= 0]:
        yield f"{listed(close)} did about as well as “{field.best.title}”."


def with_interval(score: Score) -> str:
    return f"{figure(score.value)} ({figure(score.low)} to {figure(score.high)})"


def brief(metric: str, score: Score) -> str:
    """For a table: shares of cases in percent, the rest as they are."""
    if metric_of(metric).share and metric.partition(":")[0] not in _MAIN:
        return f"{percent(score.value)} ({percents(score.low, score.high)})"
    if metric == "calibration_slope":
        return f"{score.value:.2f} ({score.low:.2f} to {score.high:.2f})"
    return with_interval(score)


def figure(value: float) -> str:
    """Three decimals for a share, and three digits for a number in the outcome's own unit."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or value == 0 else f"{value:.3g}"
