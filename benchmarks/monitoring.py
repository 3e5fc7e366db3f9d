"""How often the drift notice comes by chance, and how soon it comes when the level has moved."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from benchmarks import cohorts
from casekin.answer.answer import Answer
from casekin.answer.question import Question
from casekin.arrays import Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import OutcomeKind, Target
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.evaluation.level import Level, level_of
from casekin.evidence.estimate.estimates import predict
from casekin.project.answering import basis_of
from casekin.project.history import result_details
from casekin.project.monitoring.alarm import alarm_in
from casekin.project.monitoring.report import monitoring_of
from casekin.project.project import Project
from casekin.project.state import State, learning, upload
from casekin.reading.queries import Patient
from casekin.retrieval.queries import strangers
from tests.cohorts import clinic_cases


@dataclass(frozen=True)
class Scenario:
    kind: OutcomeKind
    risk: float = 0.2
    """Of the median patient. Patients' log odds spread around it with a deviation of 1."""
    cohort: int = 2000
    patients: int = 1000
    step: int = 50
    """How many outcomes are added between two looks."""
    factor: float = 1.0
    """By which the odds, or the number, change for the ``drifted`` patients."""
    drifted: tuple[int, int] = (500, 1000)


def first_alarm(scenario: Scenario, rng: np.random.Generator) -> int | None:
    """The estimates are right but for the chance in the cohort's own level."""
    count, place = scenario.patients, np.arange(scenario.patients)
    moved = np.log(scenario.factor) * (scenario.drifted[0] <= place) * (place < scenario.drifted[1])
    own, nobody = rng.normal(size=count), np.zeros(count, bool)
    if scenario.kind == "number":  # as skewed as a length of stay
        means = np.exp(own / 2)
        values = means * np.exp(moved) * rng.lognormal(-0.32, 0.8, count)
        said = means * rng.lognormal(-0.32, 0.8, scenario.cohort).mean()
        return _looking(Target("number", values, nobody), said, scenario.cohort, scenario.step)
    odds = logit(scenario.risk) + own
    error = rng.normal() / np.sqrt(scenario.cohort * np.mean(expit(odds) * expit(-odds)))
    said, risks = expit(odds + error), expit(odds + moved)
    target = Target("class", 1.0 * (rng.random(count) < risks), nobody)
    if scenario.kind == "time":  # the horizon is 1, and about a third are lost before it
        death, lost = rng.exponential(-1 / np.log1p(-risks)), rng.uniform(0, 2.5, count)
        target = Target("time", np.minimum(death, lost), death <= lost)
    return _looking(target, said, scenario.cohort, scenario.step)


def _looking(target: Target, said: Floats, cohort: int, step: int, label: int = 1) -> int | None:
    for count in range(step, len(said) + 1, step):

        def latest(size: int, count: int = count) -> Level | None:
            rows = np.arange(count - size, count)
            return level_of(target.take(rows), said[rows], rows, label=label, horizon=1.0)

        if alarm_in(latest, count, cohort):
            return count
    return None


def simulated(runs: int) -> None:
    outcomes = {
        "two classes, risk 0.2": Scenario("class"),
        "the same, cohort of 300": Scenario("class", cohort=300),
        "two classes, risk 0.02": Scenario("class", risk=0.02),
        "time, risk 0.2": Scenario("time"),
        "skewed number": Scenario("number"),
    }
    print("Share of runs with a notice, and the median of drifted patients until it came")
    for name, scenario in outcomes.items():
        cells = []
        for factor in (1.0, 1.5, 1 / 1.5) if scenario.kind == "number" else (1.0, 2.0, 0.5):
            moved = replace(scenario, factor=factor)
            tries = runs if factor == 1 else runs // 4
            found = [first_alarm(moved, np.random.default_rng(seed)) for seed in range(tries)]
            start = 0 if factor == 1 else moved.drifted[0]
            delays = [at - start for at in found if at and at > start]
            after = f" after {np.median(delays):.0f}" if delays and factor != 1 else ""
            cells.append(f"x{factor:.2g}: {len(delays) / tries:.1%}{after}")
        print(f"{name:26}", *cells, sep="  ", flush=True)


def real(data: Path, splits: int) -> None:
    """Casekin's own estimates, from 2,000 cases for 1,000 others that are drawn alike."""
    cases, alarms = cohorts.load(data, "support2"), 0
    for seed in range(splits):
        rows = np.random.default_rng(seed).permutation(len(cases))
        later = cases.take(rows[2000:3000])
        said = _estimates(cases.take(rows[:2000]), later)
        alarms += _looking(later.target, said, 2000, 50) is not None
    print(f"support2: a notice in {alarms} of {splits} random splits")


def _estimates(stored: CaseBase, later: CaseBase) -> Floats:
    state = State(stored).learned(Recipe(default_distance("class")))
    assert state.matcher and state.calibration
    queries = strangers(state.matcher.encoding.encode(later.frame))
    chances = predict(state.matcher, state.calibration, queries).probabilities
    assert chances is not None
    return chances[:, 1]


def reading(questions: int = 10_000) -> None:
    """The same answer under many ids, as only the length of the history matters here."""
    first = upload(clinic_cases(200))
    project = Project.create(first, "")
    project.commit(project.state, learning(first.state, Recipe("gower")))
    patient = Patient("", {"age": 61.0, "marker": 0.2, "smoker": "no"})
    details = result_details(Answer.to(basis_of(project), Question(patient)))
    asked = (details | {"patient": details["patient"] | {"id": f"N{n}"}} for n in range(questions))
    project.record_many(lambda _: (("", "query", one) for one in asked))
    start = time.process_time()
    count = len(monitoring_of(project).asked)
    print(f"Reading {count:,} questions: {time.process_time() - start:.1f} s of CPU")


def main() -> None:
    parser = cohorts.parser(__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    reading()
    simulated(arguments.runs)
    real(arguments.data, arguments.splits)


if __name__ == "__main__":
    main()
