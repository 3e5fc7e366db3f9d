"""Times a project's upkeep against relearning, and measures refreshing and steering."""

import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import cohorts
from casekin.answer.answer import Answer
from casekin.answer.basis import Basis
from casekin.answer.question import Question
from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.distances.plain import gower
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.evidence.estimate.estimates import predict
from casekin.preparation.training import patient_folds
from casekin.project.adding import adding, plan_addition
from casekin.project.feedback import Mark
from casekin.project.files import open_file
from casekin.project.history import result_details
from casekin.project.project import Project
from casekin.project.sealing import Key
from casekin.project.staleness import refreshing
from casekin.project.state import State, learning, upload
from casekin.project.steering import steered_recipe
from casekin.reading.further import read_further_cases
from casekin.retrieval.asking import ask
from casekin.retrieval.matcher import Matcher, learn
from casekin.retrieval.queries import Queries

T = TypeVar("T")

_PASSPHRASE = "only a benchmark"


def timed(work: Callable[[], T]) -> tuple[T, Floats]:
    """With the seconds on the clock and of CPU."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = work()
    return result, np.array([time.perf_counter(), time.process_time()]) - start


def upkeep(data: Path, distance: str) -> None:
    """Adding is timed from a CSV file, and with saving. Relearning is timed without saving."""
    whole = cohorts.load(data, "diabetes130")
    recipe = Recipe(distance)
    State(whole.take(np.arange(500))).learned(recipe)  # compiles the kernels
    stored = len(whole) - 300
    first = upload(whole.take(np.arange(stored)))
    change, relearning = timed(lambda: learning(first.state, recipe))

    with tempfile.TemporaryDirectory() as folder:
        path, table = Path(folder, "p.casekin"), Path(folder, "more.csv")
        project = Project.create(first, "benchmark")
        project.move(path)
        times = {
            "Save the learned project": [timed(lambda: project.commit(first.state, change))[1]]
        }
        print(f"diabetes130, {distance}: {path.stat().st_size / 1e6:.0f} MB")

        def add() -> None:
            state = project.state
            further = read_further_cases(state.cases.schema, table)
            project.commit(state, adding(state, plan_addition(state.cases, further)))

        def search(matcher: Matcher) -> None:
            matcher.search(ask(matcher, whole.ids[0]), 10)

        for start in range(stored, len(whole), 100):
            whole.frame[start : start + 100].to_csv(table, index=False)
            opened, opening = timed(lambda: open_file(path))
            assert opened.state.matcher is not None
            for name, seconds in (
                ("Open", opening),
                ("First query after opening", timed(partial(search, opened.state.matcher))[1]),
                ("Add 100 cases and save", timed(add)[1]),
            ):
                times.setdefault(name, []).append(seconds)
        matcher = project.state.matcher
        assert matcher is not None and len(matcher.cases) == len(whole)
        assert project.state.calibration is not None
        answer = Answer.to(Basis(matcher, project.state.calibrations), Question(whole.ids[0]))
        note = partial(project.record, "query", result_details(answer))
        times["Note a query in the history"] = [timed(note)[1] for _ in range(21)]
        times["Set a passphrase"] = [timed(lambda: project.protect(Key.new(_PASSPHRASE)))[1]]
        unlock = partial(open_file, path, _PASSPHRASE)
        times["Open with a passphrase"] = [timed(unlock)[1] for _ in range(3)]

    print(f"  {'Relearn':28} {relearning[0]:8.3f} s, CPU {relearning[1]:8.3f} s")
    for name, each in times.items():
        clock, cpu = np.median(each, axis=0)
        ratios = f"{relearning[0] / clock:.0f}x faster, CPU {relearning[1] / cpu:.0f}x"
        print(f"  {name:28} {clock:8.3f} s, CPU {cpu:8.3f} s  ({ratios})")


def refreshes(data: Path, name: str, distance: str) -> None:
    """Five folds. Half of the training cases are learned from, and the other half added."""
    cases = cohorts.load(data, name)
    recipe = Recipe(distance)
    parts = patient_folds(cases.patients, 10, 0)
    results: dict[str, list[tuple[float, float, float]]] = {}
    for fold in range(5):
        test = cases.take(np.flatnonzero(parts // 2 == fold)[:1000])
        early, late = (np.flatnonzero((parts // 2 != fold) & (parts % 2 == n)) for n in (0, 1))
        state = State(cases.take(early)).learned(recipe)
        grown = adding(state, plan_addition(state.cases, cases.take(late))).state
        ways: dict[str, Callable[[], State]] = {
            "full refit": partial(grown.learned, recipe),
            "refit, other seed": partial(grown.learned, Recipe(distance, seed=1)),
            "added only": partial(lambda same: same, grown),
        }
        for share in (0.25, 0.5):
            ways[f"refresh {share:.0%}"] = partial(
                lambda s, p: refreshing(s, p).state, grown, share
            )
        refit = None
        for way, make in ways.items():
            made, seconds = timed(make)
            auc, found = _tested(made, test)
            refit = refit or found
            shared = np.mean(
                [len(np.intersect1d(*pair)) for pair in zip(found, refit, strict=True)]
            )
            results.setdefault(way, []).append((auc, float(shared), seconds[1]))
    print(f"{name}, {distance}: held-out AUC, top ten shared with the refit, CPU seconds")
    for way, rows in results.items():
        print("  {:18} {:.3f} {:5.1f} {:6.2f}".format(way, *np.mean(rows, axis=0)))


def _tested(state: State, test: CaseBase) -> tuple[float, list[Ints]]:
    matcher = state.matcher
    assert matcher is not None and state.calibration is not None
    codes = matcher.encoding.encode(test.frame)
    queries = Queries(tuple(test.ids), codes, np.full(len(test), -1), ((),) * len(test))
    chances = predict(matcher, state.calibration, queries).probabilities
    assert chances is not None
    auc = roc_auc_score(test.target.values == 0, chances[:, 0])
    return auc, [near.rows for near in matcher.search(queries, 10)]


def simulated_triplets(
    matcher: Matcher, hidden: Floats, count: int, rng: np.random.Generator
) -> list[Mark]:
    """Random triplets as judged by Gower's distance under the ``hidden`` weights."""
    marks: list[Mark] = []
    while len(marks) < count:
        rows = rng.choice(len(matcher.cases), 3, replace=False)
        first, second = gower(matcher.codes[rows[:1]], matcher.codes[rows[1:]], hidden)[0]
        if first < second:
            marks.append(Mark("closer", *matcher.cases.ids[rows]))
    return marks


def agreement(matcher: Matcher, triplets: Sequence[Mark]) -> float:
    """The share of triplets in the right order. A tie counts half."""
    rows = np.array([[matcher.cases.row_of(one) for one in mark.stored_ids] for mark in triplets])
    distances = matcher.distances(matcher.stored(rows[:, 0]))
    closer, farther = np.take_along_axis(distances, rows[:, 1:], axis=1).T
    return float(np.mean((closer < farther) + (closer == farther) / 2))


def steering(data: Path, name: str, distance: str) -> None:
    """Ten hidden weightings of three features each; 100 triplets to learn from, 1,000 to test."""
    matcher = learn(cohorts.load(data, name), Recipe(distance)).complete()
    scores = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        hidden = np.zeros(matcher.codes.shape[1])
        hidden[rng.choice(len(hidden), 3, replace=False)] = rng.uniform(0.5, 1.5, 3)
        triplets = simulated_triplets(matcher, hidden, 1100, rng)
        steered = matcher.adjusted(steered_recipe(matcher, triplets[:100], {}))
        scores.append([agreement(one, triplets[100:]) for one in (matcher, steered)])
    before, after = 100 * np.array(scores).T
    print(
        f"{name}, {distance}: agreement on unseen triplets {before.mean():.1f}% to "
        f"{after.mean():.1f}%; the least gain is {(after - before).min():.1f} points"
    )


def main() -> None:
    parser = cohorts.parser(__doc__)
    parser.add_argument("--only", choices=["upkeep", "refresh", "steering"])
    arguments = parser.parse_args()
    data, only = arguments.data, arguments.only
    usual = dict.fromkeys([default_distance("class"), "forest"])
    if only in (None, "upkeep"):
        for distance in usual:
            upkeep(data, distance)
    if only in (None, "refresh"):
        for name in ("heart_four_sites", "support2"):
            refreshes(data, name, "forest")
        refreshes(data, "heart_four_sites", "forest-product")
    if only in (None, "steering"):
        for name in ("heart", "heart_four_sites", "lsvt"):
            for distance in (*usual, "gower"):
                steering(data, name, distance)


if __name__ == "__main__":
    main()
