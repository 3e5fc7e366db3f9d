"""What a validation comes to, in plain words."""

from dataclasses import dataclass

from casekin.evaluation.metrics import MAIN_METRIC, METRICS
from casekin.evaluation.scoring import Score
from casekin.evaluation.validation import Tested, Validation
from casekin.evidence.wording import percent, percents


@dataclass(frozen=True)
class Verdict:
    sentence: str
    details: tuple[str, ...] = ()
    best: str | None = None
    """The distance to use; None if none clearly beats guessing."""


def verdict(validation: Validation) -> Verdict:
    """Methods are ranked by one score. "Clearly" allows for having picked the best of several."""
    metric, truth = validation.metric, validation.truth
    scored = [m for m in validation.of_role("result", "baseline") if metric in m.scores]
    if not scored:
        return Verdict("The tested patients are too few, or too alike in outcome, to give a score.")
    better, name = METRICS[metric].better, METRICS[metric].title
    name = name if name.isupper() else name.lower()
    distances = [m for m in scored if m.is_distance]
    models = [m for m in scored if not m.is_distance]
    field = distances or models
    guess = validation.of_role("guess")[0]

    def top(methods: list[Tested]) -> Tested:
        return max(methods, key=lambda method: better * method.scores[metric].value)

    def lead(other: Tested, score: str = metric) -> int:
        return best.scores[score].lead_over(other.scores[score], METRICS[score].better, len(field))

    def value(method: Tested) -> str:
        return f"{name} {figure(method.scores[metric].value)}"

    best = top(field)
    unseen = f"{truth.patient_count:,} patients"
    if lead(guess) <= 0:
        what = "distance" if distances else "model"
        details = [f"The best, “{best.title}”, has {value(best)}; guessing has {value(guess)}."]
        if (
            distances
            and models
            and top(models).scores[metric].lead_over(guess.scores[metric], better, len(models)) > 0
        ):
            details.append(f"“{top(models).title}” does beat guessing, with {value(top(models))}.")
        return Verdict(
            f"No {what} clearly beats guessing on {unseen} it never saw, so don't read the "
            "outcomes of similar cases as a forecast.",
            tuple(details),
        )

    plain = validation.method("gower")
    did = "did best" if len(field) > 1 else "beat guessing"
    sentence = f"“{best.title}” {did} on {unseen} it never saw ({value(best)})"
    if best is plain and len(field) > 1:
        sentence += ": learning a distance adds nothing here"
    elif plain and best is not plain:
        clearly = "clearly ahead of" if lead(plain) > 0 else "but not clearly better than"
        sentence += f", {clearly} plain matching ({figure(plain.scores[metric].value)})"

    details = []
    if truth.kind == "class":
        ours, base = (method.scores["accuracy"].value for method in (best, guess))
        unclear = "" if lead(guess, "accuracy") > 0 else ", which it does not clearly beat"
        details.append(
            f"Its likeliest outcome was right in {percent(ours)} of {truth.case_count:,} cases. "
            f"Always naming the commonest is right in {percent(base)}{unclear}."
        )
    if truth.kind == "number":
        ours, base = (method.scores["mae"].value for method in (best, guess))
        details.append(
            f"Its estimate was off by {figure(ours)} on average; "
            f"the cohort's mean is off by {figure(base)}."
        )
    if distances and models:
        rival = top(models)
        words = {1: "clearly better than", 0: "about as well as", -1: "clearly worse than"}
        details.append(
            f"It did {words[lead(rival)]} the best standard model "
            f"({rival.title.rpartition(': ')[2]}, {value(rival)}), which shows no similar cases."
        )
    return Verdict(f"{sentence}.", tuple(details), best.name if distances else None)


def with_interval(score: Score) -> str:
    return f"{figure(score.value)} ({figure(score.low)} to {figure(score.high)})"


def brief(metric: str, score: Score) -> str:
    """For a table: shares of cases in percent, the rest as they are."""
    if metric in METRICS and METRICS[metric].share and metric not in MAIN_METRIC.values():
        return f"{percent(score.value)} ({percents(score.low, score.high)})"
    return with_interval(score)


def figure(value: float) -> str:
    """Three decimals for a share, and three digits for a number in the outcome's own unit."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or value == 0 else f"{value:.3g}"
