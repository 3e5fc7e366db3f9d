"""The default distance on four counts, beside forest, gower and the plain models."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.stats import rankdata

from benchmarks.cohorts import load, parser
from casekin import evaluate
from casekin.cases.casebase import CaseBase
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers

DISTANCES = ("blend", "forest", "gower")
METHODS = (*DISTANCES, "model-forest", "model-boost", "model-linear")
GENE_SETS = ("lymphoma", "embryonal_tumours", "colon", "leukemia")
PAPER_SETS = (*GENE_SETS, "arcene", "liver", "thyroid", "heart")
CLINICAL_SETS = ("heart_four_sites", "support2", "gbsg", "pbc", "rotterdam")
VIEW_SETS = (
    "lsvt",
    "radiomics_lowgrade",
    "radiomics_nonidh1",
    "radiomics_idhcodel",
    "radiomics_progression",
    "bbcsport",
    "mfeat",
)
COUNTS = ("accuracy", "ranking", "neighbours", "views")


def accuracies(cases: CaseBase, methods: list[str], cv: str) -> list[float]:
    results = evaluate(cases, methods, cv=cv, k=7, baselines=False).results
    return [result["accuracy"] for result in results]


def accuracy(data: Path, methods: list[str]) -> None:
    rows = []
    for name in PAPER_SETS:
        cv = "loo" if name in GENE_SETS else "10x3"
        rows.append(accuracies(load(data, name), methods, cv))
        print_row(f"Accuracy, {name}", rows[-1])
    print_row("**Mean accuracy**", np.mean(rows, axis=0))


def ranking(data: Path, methods: list[str]) -> None:
    for name in CLINICAL_SETS:
        cases = load(data, name)
        key, title = ("c_index", "Concordance") if cases.target.kind == "time" else ("auc", "AUC")
        results = evaluate(cases, methods, cv="5x1", baselines=False).results
        print_row(f"{title}, {name}", (result[key] for result in results))
        print_row(f"Brier score, {name}", (result["brier"] for result in results))


def neighbours(data: Path, methods: list[str]) -> None:
    for name in ("heart_four_sites", "pbc"):
        cases = load(data, name)
        measured = [top_ten(cases, method) for method in methods if method in DISTANCES]
        kept, percentiles = zip(*measured, strict=True)
        print_row(f"Top ten kept under another seed, {name}", kept, digits=1)
        print_row(f"Percentile of Gower distance, {name}", percentiles, digits=1)


def top_ten(cases: CaseBase, distance: str) -> tuple[float, float]:
    """Each fifth of the cohort is searched for, as new patients, in the other four."""
    kept, percentiles = [], []
    fifths = np.random.default_rng(0).permutation(len(cases)) % 5
    for fifth in range(5):
        stored, new = (
            cases.take(np.flatnonzero(rows)) for rows in (fifths != fifth, fifths == fifth)
        )
        plain = learn(stored, Recipe("gower"))
        queries = strangers(plain.encoding.encode(new.frame))
        ranks = rankdata(np.nan_to_num(plain.distances(queries), nan=1), axis=1) / len(stored)
        one, other = (learn(stored, Recipe(distance, seed=s)).search(queries, 10) for s in (0, 1))
        kept += [len(np.intersect1d(a.rows, b.rows)) for a, b in zip(one, other, strict=True)]
        percentiles += [100 * row[near.rows].mean() for row, near in zip(ranks, one, strict=True)]
    return float(np.mean(kept)), float(np.mean(percentiles))


def views(data: Path, methods: list[str]) -> None:
    for name in VIEW_SETS:
        print_row(f"Views, {name}", accuracies(load(data, name), methods, "5x1"))


def print_row(title: str, values: Iterable[float], digits: int = 3) -> None:
    print("|", " | ".join([title, *(f"{value:.{digits}f}" for value in values)]), "|", flush=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--counts", nargs="+", choices=COUNTS, default=COUNTS)
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    given = arguments.parse_args()
    methods = [method for method in METHODS if method in given.methods]
    print("| |", " | ".join(f"`{method}`" for method in methods), "|")
    print("| --- " * (len(methods) + 1) + "|")
    for count in (accuracy, ranking, neighbours, views):
        if count.__name__ in given.counts:
            count(given.data, methods)


if __name__ == "__main__":
    main()
