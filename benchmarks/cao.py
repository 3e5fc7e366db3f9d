"""Reruns the table of Cao, Bernard, Sabourin and Heutte on the seven sets that are available."""

import argparse
import functools
import itertools
from pathlib import Path

import numpy as np
import pandas as pd

import casekin
from benchmarks import cohorts
from benchmarks.cells import RESULTS, Cells, add_options, among, publish, short, table
from casekin.cases.casebase import CaseBase
from casekin.evaluation.folds import Fold, run_fold
from casekin.evaluation.metrics import is_right
from casekin.evaluation.plan import make_plan
from casekin.evaluation.ranking import rank_methods
from casekin.evaluation.validation import held_out, planned_splits
from casekin.figures.validation_studies import ranks_figure, standalone
from casekin.progress import silent

COLUMNS = ("euclidean", "lmnn", "forest", "forest-path", "forest-confidence", "forest-hardness")
POSTER = {
    "lsvt": (None, 0.8524, 0.8333, 0.8270, 0.8349, 0.8429),
    "radiomics_lowgrade": (None, 0.6233, 0.6348, 0.6372, 0.6395, 0.6395),
    "radiomics_nonidh1": (None, 0.7326, 0.7953, 0.7953, 0.7977, 0.8070),
    "radiomics_idhcodel": (None, 0.7147, 0.7647, 0.7647, 0.7618, 0.7676),
    "radiomics_progression": (None, 0.6263, 0.6342, 0.6342, 0.6395, 0.6579),
    "bbcsport": (None, 0.7377, 0.8175, 0.8256, 0.7993, 0.9018),
    "mfeat": (None, 0.9687, 0.9756, 0.9763, 0.9763, 0.9753),
}
BY_SUBJECT = "lsvt by subject"
PARTS = ("table", "subjects", "missing-view")
SPLITS = 10


@functools.lru_cache(1)
def load(data: Path, name: str) -> CaseBase:
    if name != BY_SUBJECT:
        return cohorts.load(data, name)
    subjects = pd.read_csv(cohorts.path_of(data, "lsvt_subjects"))[["case_id", "subject"]]
    frame = pd.read_csv(cohorts.path_of(data, "lsvt")).merge(subjects, on="case_id")
    return casekin.read_cases(frame, id="case_id", outcome="class", patient="subject")


def run_set(cells: Cells, given: argparse.Namespace, name: str, methods: list[str]) -> None:
    """The very folds of ``casekin evaluate --preset cao``, kept one by one."""
    for method in methods:
        for number in range(given.splits):
            if cells.get(name, method, str(number)) is None:
                cases = load(given.data, name)
                seed, place = divmod(number, SPLITS)
                plan = make_plan(
                    cases, [method], settings={"seed": seed}, preset="cao", baselines=False
                )
                plan, splits = planned_splits(cases, plan)
                forecast = run_fold(cases, Fold(plan, splits[place]), silent)[method]
                truth = held_out(cases, [splits[place]], plan)
                largest = np.bincount(cases.target.values.astype(int)).max() / len(cases)
                if cells.get(name, "largest class") is None:
                    cells.put(largest, name, "largest class")
                cells.put(is_right(truth, forecast).mean(), name, method, str(number))


def finished(cells: Cells, name: str, method: str) -> list[float]:
    each = (cells.get(name, method, str(number)) for number in itertools.count())
    return list(itertools.takewhile(lambda accuracy: accuracy is not None, each))


def cell_text(each: list[float], poster: float | None) -> str:
    ours = short(float(np.mean(each)) if each else None)
    count = "" if len(each) in (0, SPLITS) else f" ({len(each)})"
    return ours + count + ("" if poster is None else f" / {short(poster)}")


def show_table(cells: Cells, to_docs: bool) -> None:
    rows = [
        [name, short(cells.get(name, "largest class"))]
        + [
            cell_text(finished(cells, name, method), theirs)
            for method, theirs in zip(COLUMNS, poster, strict=True)
        ]
        for name, poster in POSTER.items()
    ]
    header = ["Set", "Largest class", *map("`{}`".format, COLUMNS)]
    publish("cao-table", table(header, rows), to_docs)

    means = {}
    for name in POSTER:
        each = {method: finished(cells, name, method) for method in COLUMNS}
        if shared := min(map(len, each.values())):
            means[name] = {method: np.mean(done[:shared]) for method, done in each.items()}
    if len(means) > 1:
        ranking = rank_methods(pd.DataFrame(means).T)
        (RESULTS / "cao-ranks.html").write_text(standalone(ranks_figure(ranking)), encoding="utf-8")
        ranks = table(
            [*map("`{}`".format, ranking.mean_ranks)],
            [[f"{r:.2f}" for r in ranking.mean_ranks.values()]],
        )
        critical = f"The critical difference is {ranking.critical_difference:.2f}."
        publish("cao-ranks", f"{ranks}\n\n{ranking.sentence} {critical}", to_docs)


def show_checks(cells: Cells, to_docs: bool) -> None:
    methods = ("forest", "forest-hardness")
    rows = [
        [title, *(cell_text(finished(cells, name, method), None) for method in methods)]
        for title, name in (
            ("lsvt, split at random", "lsvt"),
            ("lsvt, split by subject", BY_SUBJECT),
        )
    ]
    rows.append(
        ["tcga_breast, tested without its protein view"]
        + [short(cells.get("tcga_breast", method)) for method in methods]
    )
    publish("cao-checks", table(["Test", *map("`{}`".format, methods)], rows), to_docs)


def main() -> None:
    arguments = cohorts.parser(__doc__)
    add_options(arguments, PARTS)
    arguments.add_argument(
        "--splits", type=int, default=SPLITS, help="each further ten take the next seed"
    )
    given = arguments.parse_args()
    cells = Cells("cao")
    checked = among(("forest", "forest-hardness"), given.methods)
    if "table" in given.parts:
        for name in among(POSTER, given.sets):
            run_set(cells, given, name, among(COLUMNS, given.methods))
    if "subjects" in given.parts:
        run_set(cells, given, BY_SUBJECT, checked)
    for method in checked if "missing-view" in given.parts else ():
        if cells.get("tcga_breast", method) is None:
            test = cohorts.path_of(given.data, "tcga_breast_test")
            cases = load(given.data, "tcga_breast")
            scores = casekin.evaluate(cases, method, test=test, preset="cao", baselines=False)
            cells.put(scores.results[0]["accuracy"], "tcga_breast", method)
    show_table(cells, given.docs)
    show_checks(cells, given.docs)


if __name__ == "__main__":
    main()
