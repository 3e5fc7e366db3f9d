"""Differences between treatments against known truths and a trial, and what they cost in time."""

import argparse
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import casekin
from benchmarks.treated import EFFECTS, GAPS, HORIZON, OPTIONS, Cohort, simulate
from benchmarks.treated_otherwise import TRUTHS, simulate_otherwise

CASES, NEW_PATIENTS = 3000, 150
TRIAL = Path(__file__).resolve().parents[2] / "shared/data/records/colon_trial.csv"


def _asked(cohort: Cohort, new: Cohort, kind: str) -> list[dict[str, Any]]:
    frame = cohort.frame(kind)
    rivals = ["other"] if kind == "time" and "other" in set(frame["status"]) else []
    cases = casekin.read_cases(frame, treatment="given", competing=rivals, **OPTIONS[kind])
    horizon = HORIZON if kind == "time" else None
    answers = casekin.fit(cases).answer_many(new.features, horizon=horizon)
    return [answer.treatments[1] for answer in answers]


def truths(
    seeds: range,
    kinds: list[str],
    effects: Iterable[str] = EFFECTS,
    simulate: Callable[[int, int, str], Cohort] = simulate,
) -> Iterator[list[str]]:
    """A number's figures are in its standard deviations."""
    yield [
        "Outcome",
        "Effect",
        "True",
        "Unadjusted",
        "Bias",
        "In, out of the subgroup",
        "Lowest, highest tenth",
        "Holds",
        "Width",
        "Compared",
    ]
    for kind, effect in product(kinds, effects):
        rows, plain = [], []
        for seed in seeds:
            cohort = simulate(CASES, 2 * seed, effect)
            new = simulate(NEW_PATIENTS, 2 * seed + 1, effect)
            unit = cohort.later["score"].std() if kind == "number" else 1.0
            plain.append(_unadjusted(cohort.later, kind) / unit)
            for at, entry in enumerate(_asked(cohort, new, kind)):
                if said := entry["difference"]:
                    figures = new.differences[kind][at], said["value"], *said["interval"]
                    rows.append((*np.divide(figures, unit), new.benefits[at], new.risks[at]))
        true, value, low, high, benefits, risks = np.transpose(rows)
        tenths = risks <= np.quantile(risks, 0.1), risks >= np.quantile(risks, 0.9)
        biases = [
            ", ".join(f"{(value - true)[own].mean():+.3f}" if own.any() else "–" for own in groups)
            for groups in ([benefits >= 0], (benefits == 1, benefits == 0), tenths)
        ]
        yield [
            kind,
            effect,
            f"{true.mean():+.3f}",
            f"{np.mean(plain):+.3f}",
            *biases,
            f"{np.mean((low <= true) & (true <= high)):.3f}",
            f"{np.mean(high - low):.3f}",
            f"{len(rows) / len(seeds) / NEW_PATIENTS:.0%}",
        ]


def others(seeds: range, kinds: list[str]) -> Iterator[list[str]]:
    return truths(seeds, kinds, TRUTHS, simulate_otherwise)


def _unadjusted(later: pd.DataFrame, kind: str) -> float:
    control, drug = (own for _, own in later.groupby("given"))
    read: dict[str, Callable[[pd.DataFrame], float]] = {
        "class": lambda own: (own["died"] == "yes").mean(),
        "number": lambda own: own["score"].mean(),
        "time": lambda own: _kaplan_meier(own["years"], own["status"] == "dead", HORIZON)[0],
    }
    return read[kind](drug) - read[kind](control)


def _kaplan_meier(times: pd.Series, events: pd.Series, at: float) -> tuple[float, float]:
    """The risk and its standard error, by statsmodels."""
    from statsmodels.duration.survfunc import SurvfuncRight

    curve = SurvfuncRight(times.to_numpy(), events.to_numpy(dtype=int))
    last = np.searchsorted(curve.surv_times, at, side="right") - 1
    return 1 - curve.surv_prob[last], curve.surv_prob_se[last]


def overlap(seeds: range, kinds: list[str]) -> Iterator[list[str]]:
    yield ["No overlap", "Such patients", "With no difference", "Of the others, compared"]
    for gap in GAPS:
        never, compared, chances = [], [], []
        for seed in seeds:
            cohort, new = (simulate(n, 2 * seed + (n < CASES), gap=gap) for n in (CASES, 300))
            compared += [bool(one["difference"]) for one in _asked(cohort, new, kinds[0])]
            chances += new.chances.tolist()
        found, chance = np.array(compared), np.array(chances)
        never, usual = abs(chance - 0.5) > 0.49, abs(chance - 0.5) < 0.4
        yield [gap, str(never.sum()), f"{(~found[never]).mean():.1%}", f"{found[usual].mean():.1%}"]


def trial(seeds: range, kinds: list[str]) -> Iterator[list[str]]:
    """Every patient of the trial is asked about as a stored case, so held out."""
    yield ["Outcome", "Against observation", "The trial", "Mean over patients", "Compared"]
    frame, days = pd.read_csv(TRIAL), 5 * 365.25
    outcomes: dict[str, Any] = {"time": "time", "event": "status=1", "endpoint": "etype"}
    cases = casekin.read_cases(TRIAL, treatment="rx", randomised=True, **outcomes)
    retriever = casekin.fit(cases)
    asked = [retriever.answer(case, horizon=days).treatments for case in cases.ids]
    for (etype, title), arm in product(enumerate(("recurrence", "death"), 1), (1, 2)):
        name, own = asked[0][arm]["name"], frame[frame["etype"] == etype]
        (risk, error), (base, other) = (
            _kaplan_meier(own["time"][own["rx"] == rx], own["status"][own["rx"] == rx], days)
            for rx in (name, "Obs")
        )
        gap, reach = risk - base, 1.96 * np.hypot(error, other)
        said = [one[arm]["outcomes"][str(etype)]["difference"] for one in asked]
        values = [one["value"] for one in said if one]
        plain = f"{gap:+.3f} ({gap - reach:+.3f} to {gap + reach:+.3f})"
        yield [title, name, plain, f"{np.mean(values):+.3f}", f"{len(values)} of {len(said)}"]


def speed(seeds: range, kinds: list[str], count: int = CASES) -> Iterator[list[str]]:
    """Processor time. The two projects take turns."""
    yield ["Step", "One outcome", "Three outcomes, three treatments", "Ratio"]
    cohort, new = simulate(count, 0, arms=3), simulate(200, 1).features
    alone = casekin.read_cases(cohort.frame("time"), ignore="given", **OPTIONS["time"])
    several = casekin.read_cases(
        cohort.frame(*OPTIONS), treatment="given", also="died,score", **OPTIONS["time"]
    )
    patients = [row for _, row in new.iterrows()]
    casekin.fit(several.take(np.arange(300))).answer(patients[0]).to_dict()  # compiles
    spent: dict[str, list[list[float]]] = {}

    def timed(step: str, side: int, work: Callable[..., Any], *given: Any) -> Any:
        start, result = time.process_time(), work(*given)
        spent.setdefault(step, [[], []])[side].append(time.process_time() - start)
        return result

    def ready(cases: Any) -> Any:
        retriever = casekin.fit(cases)
        retriever.answer(patients[0]).to_dict()
        return retriever

    def batch(retriever: Any) -> Any:
        return [answer.to_dict() for answer in retriever.answer_many(new)]

    for _ in seeds:
        both = [
            timed("Learn, and answer once", at, ready, c) for at, c in enumerate((alone, several))
        ]
        for patient, (side, retriever) in product(patients[1:30], enumerate(both)):
            timed(
                "Answer one patient", side, lambda r, p: r.answer(p).to_dict(), retriever, patient
            )
        for side, retriever in enumerate(both):
            timed("Answer 200 at once", side, batch, retriever)
    for step, times in spent.items():
        one, three = map(np.median, times)
        yield [step, f"{1000 * one:,.0f} ms", f"{1000 * three:,.0f} ms", f"{three / one:.1f}"]


PARTS = {"truths": truths, "others": others, "overlap": overlap, "trial": trial, "speed": speed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--outcomes", nargs="+", choices=OPTIONS, default=list(OPTIONS))
    parser.add_argument("--seeds", type=int, default=5, help="how many cohorts to draw")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    given = parser.parse_args()
    for name in given.parts:
        seeds = range(given.first, given.first + given.seeds)
        for place, row in enumerate(PARTS[name](seeds, given.outcomes)):
            print("|", " | ".join(row), "|", flush=True)
            if place == 0:
                print("| --- " * len(row) + "|")
        print()


if __name__ == "__main__":
    main()
