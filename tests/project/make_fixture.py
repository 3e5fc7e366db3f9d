"""Writes the synthetic project that stands for the current format, and what it must answer.

Run ``python -m tests.project.make_fixture`` when a format is released, and never again for that
format. Each step of the project holds another recipe.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from casekin import fit, read_cases
from casekin.distances.recipe import Recipe
from casekin.distances.registry import DISTANCES
from casekin.evaluation.plan import Plan
from casekin.evaluation.validation import validate
from casekin.examples.catalogue import EXAMPLES
from casekin.preparation.imputation import IMPUTATIONS
from casekin.project.adding import adding, plan_addition
from casekin.project.database import FORMAT
from casekin.project.feedback import Mark
from casekin.project.project import Project
from casekin.project.sealing import Key
from casekin.project.state import Change, learning, upload
from casekin.project.steering import propose
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient
from casekin.retrieval.asking import ask
from tests.cohorts import cases_of, clinic_cases, clinic_frame

FIXTURES = Path(__file__).with_name("formats")
PASSPHRASE = "synthetic cases"
PATIENT = {"age": 61, "marker": 0.4, "smoker": "yes"}


def answers(matcher):
    """The neighbours of a new patient and of a stored one."""
    patients = [read_patient(matcher.cases.schema, PATIENT), matcher.cases.ids[3]]
    found = [matcher.search(ask(matcher, patient), 4)[0] for patient in patients]
    return [[near.ids, near.distances.tolist()] for near in found]


def small_recipes():
    recipes = [Recipe(name, trees=8, pairs=40) for name in DISTANCES]
    return recipes + [Recipe("gower", imputation=name, select=4) for name in IMPUTATIONS]


def kept_cohorts():
    """What hospitals hold beyond one plain table: each kind is a small project of its own."""
    for name, count in (("ward", 40), ("board", 150), ("lesions", 20)):
        yield name, fit(EXAMPLES[name].load().take(np.arange(count)), trees=4)
    frame = clinic_frame(120).assign(
        pressure=[f"{110 + n % 50}/{70 + n % 20}" for n in range(120)],
        drugs=["aspirin; statin", "statin", "insulin; aspirin"] * 40,
        born="1950-03-04",
        seen=[f"20{10 + n % 12}-06-01" for n in range(120)],
    )
    cases = read_cases(
        frame[:40],
        outcome="outcome",
        years={"years": ("born", "seen")},
        split=["pressure", "drugs"],
    )
    yield "sheet", fit(cases, trees=4).recalibrated(frame[40:])
    frame = clinic_frame(90, outcome="time", views=True)
    frame = frame.assign(
        diagnosis=["I50.1", "I50.9", "E11.9", "E10.1", "J18.9"] * 18,
        joined=(frame["months"] / 3).round(2),
        stands_for=[1, 2, 3] * 30,
    )
    design = {"entry": "joined", "weight": "stands_for", "essential": ["diagnosis"]}
    cases = read_cases(frame, id="case_id", time="months", event="status=died", **design)
    yield "registry", fit(cases)


def figures(retriever):
    """The neighbours of a stored case, their distances and the estimates."""

    def leaves(part):
        if isinstance(part, dict | list):
            return [
                leaf
                for one in (part.values() if isinstance(part, dict) else part)
                for leaf in leaves(one)
            ]
        return [part] * isinstance(part, float)

    answer = retriever.answer(retriever._matcher.cases.ids[3], k=4)
    said = answer.to_dict()
    estimates = [said["estimate"], *said.get("outcomes", {}).values()]
    headlines = [
        [one.get(key) for key in ("probabilities", "survival", "incidence")] for one in estimates
    ]
    return [answer.neighbours.ids, leaves([said["neighbours"], headlines])]


def write_kept_cohorts():
    expected = {}
    for name, retriever in kept_cohorts():
        path = FIXTURES / f"synthetic-{FORMAT}-{name}.casekin"
        path.unlink(missing_ok=True)
        retriever.save(path)
        expected[path.name] = figures(retriever)
    (FIXTURES / f"synthetic-{FORMAT}-kinds.json").write_text(json.dumps(expected) + "\n")


def main():
    write_kept_cohorts()
    frame = clinic_frame(26, blanks=0.1)
    frame["seen"] = "2021-03-04"
    cases = replace(cases_of(frame[:24]), name="synthetic clinic")
    project = Project.create(upload(cases), "fixture")
    expected = [None]

    def step(change):
        project.commit(project.state, change)
        expected.append(change.state.matcher and answers(change.state.matcher))

    for recipe in small_recipes():
        step(learning(project.state, recipe))
    for outcome in ("number", "time"):
        other = upload(clinic_cases(24, outcome=outcome, views=True)).state
        step(learning(other, Recipe("forest", trees=8, merge="learned")))
    step(learning(upload(cases).state, Recipe("forest", trees=8)))
    further = read_further_cases(cases.schema, frame[24:])
    step(adding(project.state, plan_addition(cases, further)))
    patient = read_patient(cases.schema, PATIENT | {"seen": "2022-01-02"})
    marks = (Mark("closer", "C0001", "C0002", "C0003"), Mark("alike", patient, "C0004"))
    erased = project.state.erased.adding(clinic_cases(30), np.array([29]))
    marked = replace(project.state, feedback=project.state.feedback.marking(marks), erased=erased)
    step(propose(marked, {"age": 2.0}).change)
    plan = Plan(("gower",), (), Recipe("gower", trees=8), cv="2x1")
    step(Change(replace(project.state, validation=validate(project.state.cases, plan)), "validate"))

    FIXTURES.mkdir(exist_ok=True)
    path = FIXTURES / f"synthetic-{FORMAT}.casekin"
    path.unlink(missing_ok=True)
    project.protect(Key.new(PASSPHRASE))
    project.move(path)
    path.with_suffix(".json").write_text(json.dumps(expected[::-1]) + "\n")


if __name__ == "__main__":
    main()
