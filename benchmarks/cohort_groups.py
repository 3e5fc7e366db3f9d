"""Whether the cohort's groups, links and review list find what was planted, and nothing else."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.cohorts import parser, path_of
from casekin.cohort.drawing import GraphKind, arrange
from casekin.cohort.grouping import survey
from casekin.cohort.review import review
from casekin.cohort.space import place_cases
from casekin.distances.recipe import Recipe
from casekin.reading.pipeline import read_cases
from casekin.retrieval.matcher import Matcher, learn
from tests.cohort.planted import planted_frame

_GRAPHS: tuple[GraphKind, ...] = ("relative", "nearest", "threshold")


def learned(frame: pd.DataFrame, distance: str) -> Matcher:
    cases = read_cases(frame, id="case_id", outcome="class" if "class" in frame else None)
    return learn(cases, Recipe(distance))


def recovery(distance: str, outcome: str, seed: int) -> float:
    frame, truth = planted_frame(300, seed)
    if outcome == "the group":
        frame["class"] = np.array(["a", "b", "c"])[truth]
    elif outcome != "none":
        ill = np.random.default_rng(seed).random(len(truth)) < np.array([0.1, 0.5, 0.9])[truth]
        frame["class"] = np.where(ill, "ill", "well")
    surveyed = survey(place_cases(learned(frame, distance)), "hierarchy")
    return adjusted_rand_score(truth, surveyed.grouping(surveyed.suggested).labels)


def same_outcome_over_chance(data: Path, distance: str, seed: int) -> list[float]:
    frame = pd.read_csv(path_of(data, "heart"))
    frame["class"] = np.random.default_rng(seed).permutation(frame["class"].to_numpy())
    counts = frame["class"].value_counts()
    chance = (counts * (counts - 1)).sum() / (len(frame) * (len(frame) - 1))
    space = place_cases(learned(frame, distance))
    drawing = arrange(space, space.rows, space.rows[:0])
    outcomes, excess = frame["class"].to_numpy()[drawing.rows], []
    for kind in _GRAPHS:
        links = drawing.links(kind, 5, drawing.readable_threshold if kind == "threshold" else 0.0)
        excess.append(np.equal(*outcomes[links.edges.T]).mean() - chance)
    return excess


def flipped_found(data: Path, distance: str, seed: int) -> float:
    frame, rng = pd.read_csv(path_of(data, "thyroid")), np.random.default_rng(seed)
    flipped = rng.choice(len(frame), round(0.05 * len(frame)), replace=False)
    classes = set(frame["class"])
    for row in flipped:
        frame.loc[row, "class"] = rng.choice(sorted(classes - {frame["class"][row]}))
    return float(np.isin(flipped, review(learned(frame, distance)).rows[: len(frame) // 10]).mean())


def tell(what: str, figures: list[float]) -> None:
    print(
        f"  {what:48} {np.mean(figures):6.3f} ({min(figures):.3f} to {max(figures):.3f})",
        flush=True,
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=5)
    given = arguments.parse_args()
    seeds = range(given.seeds)
    print("Three planted groups: adjusted Rand index, mean (range)")
    for distance, outcome in (
        ("gower", "none"),
        ("forest-unsupervised", "none"),
        ("blend", "the group"),
        ("blend", "a risk of 10%, 50% or 90%"),
    ):
        tell(f"{distance}, outcome {outcome}", [recovery(distance, outcome, s) for s in seeds])
    print("heart, shuffled outcomes: share of links within one outcome, less chance")
    for distance in ("blend", "forest"):
        runs = [same_outcome_over_chance(given.data, distance, seed) for seed in seeds]
        for kind, figures in zip(_GRAPHS, zip(*runs, strict=True), strict=True):
            tell(f"{distance}, {kind}", list(figures))
    print("thyroid, 5% of labels flipped: share of them in the top 10% of the review list")
    for distance in ("blend", "forest"):
        tell(distance, [flipped_found(given.data, distance, seed) for seed in seeds])


if __name__ == "__main__":
    main()
