"""How often the treemap splits the counted cases, on real outcomes and on shuffled ones.

Each shuffle learns the distance anew, so a split that the distance had made up would show.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import casekin
from benchmarks.cohorts import load
from casekin.cases.casebase import CaseBase

PATIENTS = 10


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--data", type=Path, required=True)
    arguments.add_argument("--cohorts", nargs="+", default=["pbc", "heart"])
    arguments.add_argument("--distance", default="blend")
    arguments.add_argument("--shuffles", type=int, default=20)
    given = arguments.parse_args()
    print("| Cohort | Split, real outcomes | Split, shuffled | Within | Edge | Between |")
    for name in given.cohorts:
        cases = load(given.data, name)
        real, places = _asked(cases, given.distance, 0, 5 * PATIENTS)
        shuffled = [
            found
            for seed in range(given.shuffles)
            for found in _asked(_shuffled(cases, seed), given.distance, seed, PATIENTS)[0]
        ]
        cells = [f"{sum(found)} of {len(found)}" for found in (real, shuffled)]
        cells += [str(places[kind]) for kind in ("within", "edge", "between")]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _shuffled(cases: CaseBase, seed: int) -> CaseBase:
    assert cases.schema.outcome is not None
    names = list(cases.schema.outcome.columns)
    outcomes = cases.frame[names].sample(frac=1, random_state=seed).set_axis(cases.frame.index)
    return replace(cases, frame=cases.frame.assign(**{name: outcomes[name] for name in names}))


def _asked(
    cases: CaseBase, distance: str, seed: int, count: int
) -> tuple[list[bool], Counter[str]]:
    """New patients, who meet a distance that has seen the outcome of every counted case."""
    order = np.random.default_rng(seed).permutation(len(cases))
    retriever = casekin.fit(cases.take(np.sort(order[count:])), distance=distance)
    patients = cases.frame.take(order[:count])[[column.name for column in cases.schema.features]]
    found = [
        retriever.answer(row.dropna().to_dict()).surroundings for _, row in patients.iterrows()
    ]
    places = Counter(str(one.position.kind) for one in found if one.position)
    return [bool(one.by_outcome) for one in found if one.counted], places


if __name__ == "__main__":
    main()
