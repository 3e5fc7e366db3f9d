"""What a validation comes to, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

from casekin.evaluation.metrics import METRICS, metric_of
from casekin.evaluation.validation import Tested, Validation
from casekin.evidence.skill import MAIN, Score
from casekin.evidence.wording import percent, percents
from casekin.retrieval.queries import listed


@dataclass(frozen=True)
class Verdict:
    sentence: str
    details: tuple[str, ...] = ()
    best: str | None = None
    """The distance to use; None if none clearly beats guessing."""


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


def verdict(validation: Validation) -> Verdict:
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
        sentence += f", {ahead} plain matching ({figure(plain.scores[metric].value)})"
    details = tuple(_details(validation, field, rivals, guess))
    return Verdict(f"{sentence}.", details, best.name if distances else None)


def _details(
    validation: Validation, field: _Contest, rivals: _Contest | None, guess: Tested
) -> Iterator[str]:
    truth, best = validation.truth, field.best
    if truth.kind == "class":
        ours, base = (method.scores["accuracy"].value for method in (best, guess))
        unclear = (
            "" if field.lead_over(guess, "accuracy") > 0 else ", which it does not clearly beat"
        )
        yield (
            f"Its likeliest outcome was right in {percent(ours)} of {truth.case_count:,} cases. "
            f"Always naming the commonest is right in {percent(base)}{unclear}."
        )
    if truth.kind == "number":
        ours, base = (method.scores["mae"].value for method in (best, guess))
        yield (
            f"Its estimate was off by {figure(ours)} on average; "
            f"the cohort's mean is off by {figure(base)}."
        )
    if rivals:
        words = {1: "clearly better than", 0: "about as well as", -1: "clearly worse than"}
        yield (
            f"It did {words[field.lead_over(rivals.best)]} the best standard model "
            f"({rivals.best.title.rpartition(': ')[2]}, {rivals.value()}), "
            "which shows no similar cases."
        )
    others = (m for m in field.methods if m is not best and m.name != "gower")
    if close := [f"“{other.title}”" for other in others if field.lead_over(other) <= 0]:
        yield f"Not clearly behind it: {listed(close)}."


def with_interval(score: Score) -> str:
    return f"{figure(score.value)} ({figure(score.low)} to {figure(score.high)})"


def brief(metric: str, score: Score) -> str:
    """For a table: shares of cases in percent, the rest as they are."""
    if metric_of(metric).share and metric.partition(":")[0] not in {m.name for m in MAIN.values()}:
        return f"{percent(score.value)} ({percents(score.low, score.high)})"
    return with_interval(score)


def figure(value: float) -> str:
    """Three decimals for a share, and three digits for a number in the outcome's own unit."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or value == 0 else f"{value:.3g}"
