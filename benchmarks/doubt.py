"""Whether a rounded copy is recognised and a wrong unit doubted, and what that costs others.

A third of each cohort, of at most 1,500 cases, is kept back as strangers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import casekin
from benchmarks.cohorts import OPTIONS, parser, path_of
from casekin.cases.display import show

COHORTS = ("pbc", "gbsg", "rotterdam", "flchain", "heart_four_sites", "support2")
ASKED = 150


def main() -> None:
    data = parser(__doc__).parse_args().data
    for name in COHORTS:
        frame = pd.read_csv(path_of(data, name)).sample(frac=1, random_state=0)[:1500]
        stored, strangers = frame[len(frame) // 3 :], frame[: len(frame) // 3][:ASKED]
        cases = casekin.read_cases(stored, id="case_id", **OPTIONS[name])
        print(name, *_figures(cases, strangers), sep="\n  ", flush=True)


def _figures(cases: casekin.Cases, strangers: pd.DataFrame) -> list[str]:
    retriever, features = casekin.fit(cases), cases.schema.features
    names = [column.name for column in features if column.name in strangers]
    numbers = [c for c in features if c.kind == "number" and cases.frame[c.name].nunique() > 20]
    strangers, own = strangers[names], cases.frame[names][:ASKED]

    def recognised(patients: pd.DataFrame, shorten: Callable[[Any, float], float]) -> str:
        for column in numbers:
            short = [shorten(column, v) if v == v else v for v in patients[column.name]]
            patients = patients.assign(**{column.name: short})
        found = retriever.retrieve_many(patients, 1)
        return f"{np.mean([any(n.code == 'already-stored' for n in f.notices) for f in found]):.0%}"

    def confident(patients: pd.DataFrame) -> float:
        return float(np.mean([one.precedent == "good" for one in retriever.answer_many(patients)]))

    ways: dict[str, Callable[[Any, float], float]] = {
        "whole": lambda _, value: value,
        "as shown": lambda column, value: float(show(column, value)),
        "to two digits": lambda _, value: float(f"{value:.2g}"),
    }
    lines = [
        f"Taken for a stored case, {way}: {recognised(own, shorten)} of copies, "
        f"{recognised(strangers, shorten)} of strangers"
        for way, shorten in ways.items()
    ]
    lines.append(f"Good precedent: {confident(strangers):.0%} of strangers")
    positive = [c.name for c in numbers if cases.frame[c.name].min() > 0 and c.name in names]
    for factor in (1 / 38.7, 88.4):  # cholesterol into mmol/L, and creatinine into µmol/L
        wrong = pd.concat(
            strangers.dropna(subset=name)[:15].assign(**{name: strangers[name] * factor})
            for name in positive
        )
        lines.append(f"Good precedent with one number times {factor:.3g}: {confident(wrong):.0%}")
    return lines


if __name__ == "__main__":
    main()
