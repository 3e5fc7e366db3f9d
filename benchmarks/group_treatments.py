"""A group's average difference between treatments, against the truth of synthetic cohorts.

python -m benchmarks.group_treatments [COHORTS]
"""

import sys

import numpy as np
import pandas as pd

import casekin
from benchmarks.treated import HORIZON, OPTIONS, simulate

GROUPS = {
    "all": None,
    "marker": "marker=positive",
    "sickest tenth": "x0>1.28",
    "fittest tenth": "x0<-1.28",
}


def main(cohorts: int) -> None:
    rows = []
    for seed in range(cohorts):
        cohort = simulate(1500, seed, "subgroup")
        features = cohort.features
        members = {
            "all": np.ones(len(features), bool),
            "marker": features["marker"] == "positive",
            "sickest tenth": features["x0"] > 1.28,
            "fittest tenth": features["x0"] < -1.28,
        }
        for kind, options in OPTIONS.items():
            cases = casekin.read_cases(cohort.frame(kind), treatment="given", **options)
            retriever = casekin.fit(cases, "gower")
            for name, where in GROUPS.items():
                said = retriever.describe(where, HORIZON if kind == "time" else None).to_dict()
                if difference := said["treatments"][1]["difference"]:
                    truth = cohort.differences[kind][members[name]].mean()
                    low, high = difference["interval"]
                    rows.append((kind, name, difference["value"] - truth, low <= truth <= high))
    table = pd.DataFrame(rows, columns=["outcome", "group", "error", "covered"])
    figures = {"error": ["count", "mean", "sem"], "covered": ["mean"]}
    print(table.groupby(["outcome", "group"]).agg(figures).round(3))
    print(f"Covered: {table['covered'].sum()} of {len(table)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
