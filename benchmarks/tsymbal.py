"""Reruns Table 1 and the four figures of Tsymbal, Huber and Zhou, and the check on pure noise."""

import argparse
import functools

import numpy as np
import pandas as pd

import casekin
from benchmarks import cohorts
from benchmarks.cells import RESULTS, Cells, add_options, among, publish, short, table
from casekin.cases.casebase import CaseBase
from casekin.distances.registry import DISTANCES
from casekin.evaluation.models import MODELS
from casekin.evaluation.studies import STUDIES, Findings, Point, plan_study, run_study
from casekin.figures.validation_studies import standalone, study_figure

COLUMNS = {
    "euclidean": "k-NN",
    "model-boost": "AB",
    "model-forest": "RF",
    "boost-product": "AB-prod",
    "forest-product": "RF-prod",
    "boost-difference": "AB-diff",
    "forest-difference": "RF-diff",
    "forest": "RF_dist",
}
PAPER = {
    "liver": (0.646, 0.703, 0.700, 0.721, 0.711, 0.658, 0.706, 0.698),
    "thyroid": (0.924, 0.934, 0.944, 0.967, 0.947, 0.964, 0.962, 0.969),
    "heart": (0.818, 0.816, 0.811, 0.811, 0.821, 0.824, 0.824, 0.829),
    "lymphoma": (0.978, 0.911, 0.956, 1.0, 1.0, 1.0, 1.0, 0.978),
    "embryonal_tumours": (0.717, 0.733, 0.767, 0.767, 0.783, 0.750, 0.750, 0.800),
    "colon": (0.790, 0.839, 0.855, 0.855, 0.871, 0.871, 0.871, 0.871),
    "leukemia": (0.944, 0.931, 0.958, 0.958, 0.972, 0.972, 0.972, 0.972),
    "arcene": (0.837, 0.873, 0.858, 0.865, 0.863, 0.862, 0.880, 0.898),
}
GENE_SETS = ("lymphoma", "embryonal_tumours", "colon", "leukemia")
FIGURES = {
    "pairs": (["liver"], ["forest-difference"]),
    "missing": (list(PAPER), ["forest", "forest-product", "forest-difference"]),
    "imputers": (list(PAPER), ["forest"]),
    "trees": (list(PAPER), ["model-forest", "forest", "forest-product", "forest-difference"]),
}
PARTS = ("table", *FIGURES, "noise")
NOISE_SEEDS = range(10)

load = functools.lru_cache(1)(cohorts.load)


def run_table(cells: Cells, given: argparse.Namespace) -> None:
    for name in among(PAPER, given.sets):
        methods = among(COLUMNS, given.methods)
        if due := [method for method in methods if cells.get("table", name, method) is None]:
            cv = "loo" if name in GENE_SETS else None
            scores = casekin.evaluate(
                load(given.data, name), due, preset="tsymbal", cv=cv, baselines=False
            )
            for row in scores.results:
                cells.put(row["accuracy"], "table", name, row["distance"])


def show_table(cells: Cells, to_docs: bool) -> None:
    ours = pd.DataFrame(
        [[cells.get("table", name, m) for m in COLUMNS] for name in PAPER],
        [*PAPER],
        [*COLUMNS],
        float,
    )
    paper = pd.DataFrame(list(PAPER.values()), ours.index, ours.columns)
    for scores in (ours, paper):
        scores.loc["**mean**"] = scores.mean(skipna=False)
    rows = [
        [name]
        + [
            f"{short(None if np.isnan(our) else our)} / {short(their)}"
            for our, their in zip(ours.loc[name], paper.loc[name], strict=True)
        ]
        for name in ours.index
    ]
    header = ["Set", *(f"{column} `{method}`" for method, column in COLUMNS.items())]
    publish("tsymbal-table", table(header, rows), to_docs)


def run_figure(cells: Cells, given: argparse.Namespace, study: str) -> None:
    sets, methods = FIGURES[study]
    cv = "10x3" if study == "pairs" else given.figure_cv
    for name in among(sets, given.sets):
        if (cells.get(study, name) or {}).get("cv") != cv:
            cases = load(given.data, name)
            found = run_study(
                study, cases, plan_study(study, cases, methods, preset="tsymbal", cv=cv)
            )
            curves = {m: [p.value for p in found.points if p.distance == m] for m in methods}
            cells.put({"cv": cv, "curves": curves}, study, name)


def show_figure(cells: Cells, study: str, to_docs: bool) -> None:
    sets, methods = FIGURES[study]
    done = [cell for name in sets if (cell := cells.get(study, name))]
    if not done:
        return
    steps = [step.at for step in STUDIES[study].steps]
    means = {m: np.mean([cell["curves"][m] for cell in done], axis=0) for m in methods}
    points = [
        Point(m, at, value) for m in methods for at, value in zip(steps, means[m], strict=True)
    ]
    figure = study_figure(Findings(study, "accuracy", tuple(points), ()))
    (RESULTS / f"tsymbal-{study}.html").write_text(standalone(figure), encoding="utf-8")
    rows = [[f"`{method}`", *map(short, means[method])] for method in methods]
    splits = " and ".join(sorted({f"`{cell['cv']}`" for cell in done}))
    over = f"The mean of {len(done)} sets" if len(sets) > 1 else f"On {sets[0]}"
    text = f"{over}, with {splits}.\n\n{table([STUDIES[study].axis, *map(str, steps)], rows)}"
    publish(f"tsymbal-{study}", text, to_docs)


def noise_cases(seed: int, copies: int) -> CaseBase:
    """60 patients with 5,000 features of noise and random classes."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(60, 5_000))).add_prefix("gene")
    frame["class"] = rng.permutation(["a", "b"] * 30)
    frame["patient"] = [f"P{number}" for number in range(60)]
    frame = frame.loc[frame.index.repeat(copies)].reset_index(drop=True)
    return casekin.read_cases(frame, outcome="class", patient="patient")


def run_noise(cells: Cells, given: argparse.Namespace) -> None:
    for copies in (1, 3):
        for seed in NOISE_SEEDS:
            key = "noise", str(copies), str(seed)
            methods = among([*DISTANCES, *MODELS], given.methods)
            if due := [method for method in methods if cells.get(*key, method) is None]:
                scores = casekin.evaluate(
                    noise_cases(seed, copies),
                    due,
                    preset="tsymbal",
                    cv="5x1",
                    seed=seed,
                    baselines=False,
                )
                for row in scores.results:
                    cells.put(row["accuracy"], *key, row["distance"])


def show_noise(cells: Cells, to_docs: bool) -> None:
    def mean(copies: str, method: str) -> float | None:
        each = [cells.get("noise", copies, str(seed), method) for seed in NOISE_SEEDS]
        return None if None in each else float(np.mean(each))

    rows = [[f"`{m}`", short(mean("1", m)), short(mean("3", m))] for m in (*DISTANCES, *MODELS)]
    header = ["Method", "One row a patient", "Three copies, with `--patient`"]
    publish("tsymbal-noise", table(header, rows), to_docs)


def main() -> None:
    arguments = cohorts.parser(__doc__)
    add_options(arguments, PARTS)
    arguments.add_argument("--figure-cv", default="10x3", help="the splits of Figures 2 to 4")
    given = arguments.parse_args()
    cells = Cells("tsymbal")
    for part in among(PARTS, given.parts):
        if part in FIGURES:
            run_figure(cells, given, part)
        elif part == "noise":
            run_noise(cells, given)
        else:
            run_table(cells, given)
    show_table(cells, given.docs)
    for study in FIGURES:
        show_figure(cells, study, given.docs)
    show_noise(cells, given.docs)


if __name__ == "__main__":
    main()
