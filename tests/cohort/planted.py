"""Synthetic cohorts with three known groups."""

import numpy as np
import pandas as pd

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.cohort.grouping import Grouping, Method, survey
from casekin.cohort.space import place_cases
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn


def planted_frame(count: int = 240, seed: int = 0) -> tuple[pd.DataFrame, Ints]:
    """Six columns tell the groups apart. Twelve numbers and two categories are noise."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 3, count)
    signal = 4.0 * (truth[:, None] == np.arange(6) % 3) + rng.normal(size=(count, 6))
    frame = pd.DataFrame(signal).add_prefix("signal")
    frame = frame.join(pd.DataFrame(rng.normal(size=(count, 12))).add_prefix("noise")).round(3)
    frame["sex"] = rng.choice(["f", "m"], count)
    frame["site"] = rng.choice(["north", "east", "south"], count)
    frame.insert(0, "case_id", [f"C{number:04}" for number in range(count)])
    return frame, truth


def grouped(
    cases: CaseBase,
    distance: str = "gower",
    method: Method = "hierarchy",
    count: int | None = None,
    trees: int = 60,
) -> Grouping:
    surveyed = survey(place_cases(learn(cases, Recipe(distance, trees=trees))), method, count)
    return surveyed.grouping(surveyed.suggested)
