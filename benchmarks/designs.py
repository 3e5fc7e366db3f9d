"""Figures on cohorts whose design misleads, against the truth, and the questions that they raise.

python -m benchmarks.designs [cohorts of each kind] [risks|treatments|questions]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import casekin
from benchmarks import designed
from benchmarks.designed import HORIZON, Designed
from casekin.reading.doubts import questions_of

CASES = 2000
Maker = Callable[[int, int], Designed]
RISKS: dict[str, Maker] = {
    "Delayed entry": designed.delayed_entry,
    "Deaths known for longer": designed.deaths_known_longer,
    "Case-control sample": designed.case_control,
}
TREATMENTS: dict[str, tuple[Maker, float]] = {
    "Useless, starts late": (designed.late_treatment, 1.0),
    "Halves the hazard, starts late": (partial(designed.late_treatment, ratio=0.5), 0.5),
    "Useless, starts late, delayed entry": (partial(designed.late_treatment, entry=True), 1.0),
    "Useless, of later years": (designed.later_years, 1.0),
    "Useless, of better hospitals": (partial(designed.later_years, by_site=True), 1.0),
    "Useless, replaces the other in one day": (partial(designed.later_years, sharp=True), 1.0),
}


def answers(one: Designed, patients: pd.DataFrame, **design: Any) -> list[dict[str, Any]]:
    cases = casekin.read_cases(one.frame, **one.options, **design)
    horizon = HORIZON if cases.target.kind == "time" else None
    return [a.to_dict() for a in casekin.fit(cases).answer_many(patients, horizon=horizon)]


def risk(estimate: dict[str, Any]) -> float:
    if "survival" in estimate:
        return np.nan if estimate["survival"] is None else 1 - estimate["survival"]
    return estimate["probabilities"]["yes"]


def risks(cohorts: int) -> None:
    print("Design | true risk | cohort | mean estimate | error in lowest, highest tenth")
    for title, make in RISKS.items():
        rows = []
        for seed in range(cohorts):
            one = make(seed, CASES)
            found = [a["estimate"] for a in answers(one, one.patients[:200], **one.design)]
            said = np.array([risk(own) if own else np.nan for own in found])
            truth = one.risks[:200][~np.isnan(said)]
            errors = (said[~np.isnan(said)] - truth)[np.argsort(truth)]
            cohort = risk(next(filter(None, found))["cohort"])
            ends = errors[:20].mean(), errors[-20:].mean()
            rows.append([one.risks.mean(), cohort, one.risks.mean() + errors.mean(), *ends])
        print(title, *(f"{value:.3f}" for value in np.mean(rows, axis=0)), sep=" | ", flush=True)


def treatments(cohorts: int) -> None:
    print("Treatment | compared | truth | bias | interval holds the truth | leaves out 0")
    for title, (make, ratio) in TREATMENTS.items():
        rows = []
        for seed in range(cohorts):
            one = make(seed, CASES)
            found = answers(one, one.patients[:10], **one.design)
            landmark = found[0]["treatment"]["landmark"] or 0
            truths = designed.true_difference(one.patients[:10], ratio, landmark)
            for answer, truth in zip(found, truths, strict=True):
                if said := answer["treatments"][1]["difference"]:
                    low, high = said["interval"]
                    rows.append(
                        [truth, said["value"] - truth, low <= truth <= high, low * high > 0]
                    )
        means = [f"{value:.3f}" for value in np.mean(rows, axis=0)] if rows else []
        print(title, f"{len(rows)} of {10 * cohorts}", *means, sep=" | ", flush=True)


def questions(cohorts: int) -> None:
    print("Cohort | asks, with the design not stated | once it is")
    late = {"Treatment starts late": designed.late_treatment}
    for title, make in {"Plain": designed.plain, **RISKS, **late}.items():
        asked = np.zeros(2, int)
        for seed in range(cohorts):
            one = make(seed, 500)
            for place, design in enumerate(({}, one.design)):
                cases = casekin.read_cases(one.frame, **one.options, **design)
                asked[place] += any(q.grade == "open" for q in questions_of(cases))
        print(title, *(f"{count} of {cohorts}" for count in asked), sep=" | ", flush=True)


if __name__ == "__main__":
    parts = {"risks": risks, "treatments": treatments, "questions": questions}
    for name in sys.argv[2:] or parts:
        parts[name](int(sys.argv[1]) if sys.argv[1:] else 10)
