"""Whether thin records lead: their share of the top ten and of first place, against the cohort's.

In 27% of the stored cases, just over half of the features, or one whole view, are blanked at
random. Each fifth of the cohort is then searched for, as new patients, in the other four.
"""

from dataclasses import replace

import numpy as np

from benchmarks.cohorts import load, parser
from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers

THIN = 0.27
DISTANCES = ("blend", "resemblance", "forest", "gower")
SETTINGS = (
    *((name, "cells") for name in ("heart", "gbsg", "pbc", "rotterdam", "liver", "colon")),
    ("heart", "the same cells"),
    ("gbsg", "the same cells"),
    ("lsvt", "a view"),
)


def thinned(cases: CaseBase, how: str, rng: np.random.Generator) -> tuple[CaseBase, Bools]:
    features = cases.schema.features
    thin = rng.permutation(len(cases)) < THIN * len(cases)
    draws = rng.random((len(cases), len(features))).argsort(axis=1)
    views = rng.choice(cases.schema.views, (len(cases), 1))
    blank = {
        "cells": draws <= len(features) // 2,
        "the same cells": draws[:1] <= len(features) // 2,
        "a view": views == [column.view for column in features],
    }[how]
    names = [column.name for column in features]
    frame = cases.frame.copy()
    frame[names] = frame[names].mask(blank & thin[:, None])
    return replace(cases, frame=frame), thin


def thin_shares(
    cases: CaseBase, how: str, distance: str, thin_patients: bool
) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    fifths, found = rng.permutation(len(cases)) % 5, []
    gappy, thin = thinned(cases, how, rng)
    for fifth in range(5):
        stored = gappy.take(np.flatnonzero(fifths != fifth))
        matcher = learn(stored, Recipe(distance))
        asked = (
            gappy.frame[thin & (fifths == fifth)] if thin_patients else cases.frame[fifths == fifth]
        )
        new = matcher.encoding.encode(asked)
        found += [thin[fifths != fifth][near.rows] for near in matcher.search(strangers(new), 10)]
    return float(np.concatenate(found).mean()), float(np.mean([near[0] for near in found]))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--distances", nargs="+", default=DISTANCES)
    arguments.add_argument("--thin-patients", action="store_true", help="ask with the thin ones")
    given = arguments.parse_args()
    print("| Cohort | Blanked |", " | ".join(f"`{name}`" for name in given.distances), "|")
    print("| --- " * (len(given.distances) + 2) + "|")
    for name, how in SETTINGS:
        cases = load(given.data, name)
        shares = (
            thin_shares(cases, how, distance, given.thin_patients) for distance in given.distances
        )
        print(
            f"| {name} | {how} |", *(f"{ten:.0%}, {one:.0%} |" for ten, one in shares), flush=True
        )


if __name__ == "__main__":
    main()
