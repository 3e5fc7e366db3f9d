"""Whether the estimates can be taken at face value, in plain words."""

from dataclasses import dataclass

from casekin.cases.casebase import CaseBase
from casekin.cases.classes import class_phrase, feared_class
from casekin.cases.horizons import time_text
from casekin.cases.wording import event_name, outcome_title
from casekin.evaluation.level import Level
from casekin.evaluation.validation import Tested, Validation
from casekin.evidence.wording import number

WAYS = {1: "too high", -1: "too low", 0: ""}
_MOST_NAMED = 3
_USUAL_SLOPES = (0.8, 1.25)
_WIDE = 2.0  # an interval's upper end over its lower


@dataclass(frozen=True)
class Judgement:
    faults: tuple[str, ...] = ()
    """Where the estimates were clearly off."""
    remarks: tuple[str, ...] = ()


def usual_label(validation: Validation, cases: CaseBase) -> int:
    """The class whose chance is followed: the feared one of two, or else the rarest."""
    truth = validation.truth
    if len(cases.target.classes) == 2:
        return feared_class(cases)
    present = [label for label in truth.labels if label < len(cases.target.classes)]
    return min(present, key=lambda c: (truth.event_count(c), truth.classes[c : c + 1]), default=0)


def subject(cases: CaseBase, label: int, horizon: float | None) -> str:
    """Such as "risk of death by 5 years"."""
    words = {
        "class": lambda: f"chance of {class_phrase(cases, label)}",
        "number": lambda: outcome_title(cases),
        "time": lambda: f"risk of {event_name(cases)} by {time_text(cases, horizon or 0)}",
    }
    return words[cases.target.kind]()


def amount(cases: CaseBase, value: float) -> str:
    return number(value, 4) if cases.target.kind == "number" else f"{value:.1%}"


def observed_words(cases: CaseBase, level: Level) -> str:
    low, high = (amount(cases, end) for end in level.interval())
    return f"{amount(cases, level.observed)} ({low.rstrip('%')} to {high})"


def ratio_words(level: Level) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*level.ratio) if level.ratio else ""


def judge(validation: Validation, method: Tested, cases: CaseBase) -> Judgement:
    """Overall and at each site left out, where opposite errors would cancel."""
    truth, stored = validation.truth, len(cases.target.classes)
    usual = usual_label(validation, cases)
    labels = [c for c in truth.labels if c < stored] if stored > 2 else [usual]
    levels = {label: truth.level(method.forecast, label) for label in labels}
    if not (level := levels.get(usual)):
        late = (
            "No tested patient was followed to the horizon, so the level of the estimates is "
            "unchecked. Choose an earlier horizon."
        )
        return Judgement(remarks=(late,))

    def compared(label: int, level: Level) -> str:
        ratio = f"; observed over expected {ratio_words(level)}" * bool(level.ratio)
        return (
            f"the {subject(cases, label, truth.horizon)} was put at "
            f"{amount(cases, level.expected)} on average and turned out "
            f"{amount(cases, level.observed)}{ratio}"
        )

    overall = [
        f"The estimates ran {WAYS[way]}: {compared(label, one)}."
        for label, one in levels.items()
        if one and (way := one.off(len(labels)))
    ][:_MOST_NAMED]
    local = []
    for place, site in enumerate(validation.sites):
        column, inside = cases.schema.by_name[validation.scheme.column], truth.folds == place
        own, forecast = truth.take(inside), method.forecast.take(inside)
        for label in sorted(labels, key=lambda label: label != usual):
            one = own.level(forecast, label)
            if one and (way := one.off(len(labels) * len(validation.sites))):
                where = f"Where {column.title} is {column.level_name(site)}"
                text = f"{where}, the estimates ran {WAYS[way]}: {compared(label, one)}."
                local.append((-abs(one.observed - one.expected), text))
                break
    faults = [*overall, *(text for _, text in sorted(local)[:_MOST_NAMED])]
    if len(local) > _MOST_NAMED:
        faults.append(f"In all, the level was off at {len(local)} of {len(validation.sites)} sites.")
    remarks = []
    if not overall:
        lead = "Over all sites together" if local else "No fault was found in the level:"
        if level.ratio and not local and level.ratio[2] > _WIDE * level.ratio[1]:
            lead = "The events are too few to judge the level:"
        remarks.append(f"{lead} {compared(usual, level)}.")
    if not (faults or validation.test_name or validation.scheme.column):
        remarks.append("A random split cannot show that the level holds elsewhere, or later.")
    return Judgement((*faults, *_slope(method)), tuple(remarks))


def _slope(method: Tested) -> list[str]:
    slope, (least, most) = method.scores.get("calibration_slope"), _USUAL_SLOPES
    if slope is None or slope.low <= 1 <= slope.high or least <= slope.value <= most:
        return []
    how = "too extreme" if slope.value < 1 else "too close to the average"
    return [f"The high and the low estimates were {how} (calibration slope {slope.value:.2f})."]
