import re
from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from casekin.cohort import space
from casekin.distances.recipe import Recipe
from casekin.reading.queries import read_patient
from casekin.ui.cohort import state as cohort_state
from tests.cohort.planted import planted_frame
from tests.cohorts import cases_of, clinic_cases
from tests.ui.test_patient_pages import named, opened, ran, said


@pytest.fixture(autouse=True)
def no_progress_bars(monkeypatch):
    monkeypatch.setattr(cohort_state, "_PATIENCE", 300)


def cohort_page(cases, distance="gower", patient=None):
    return opened("cohort", cases, Recipe(distance, trees=30), patient)


def in_section(app, name):
    return ran(named(app.segmented_control, "Section").set_value(name))


def with_condition(app, column, value):
    app = ran(named(app.selectbox, "Only cases").set_value(column))
    field = named(
        *((app.text_input, "Value") if isinstance(value, str) else (app.multiselect, "Any"))
    )
    field.set_value(value)
    return ran(named(app.button, "Add").click())


def test_a_case_that_a_condition_hides_is_said_to_be_hidden_and_the_selection_stays():
    cases = clinic_cases(40)
    old, young = (
        cases.ids[row] for row in (cases.frame["age"].argmax(), cases.frame["age"].argmin())
    )
    app = with_condition(cohort_page(cases)[0], "age", "60")
    app = ran(named(app.text_input, "Find").set_value(old))
    app = ran(named(app.text_input, "Find").set_value(young))
    assert f"Case {young} is hidden by the condition “age is at least 60”" in said(app.caption)
    assert f"Case {old}" in said(app.subheader)


def test_a_question_takes_several_conditions_and_a_faulty_one_changes_nothing():
    cases = clinic_cases(60, outcome="time")
    app, _ = cohort_page(cases)
    app = with_condition(in_section(app, "Ask about a group"), "age", "55")
    app = with_condition(with_condition(app, "smoker", ["no"]), "marker", "high")
    assert "can't be compared" in said(app.error)
    count = ((cases.frame["age"] >= 55) & (cases.frame["smoker"] == "no")).sum()
    assert f"at least 55 and smoker is no:** {count} of 60 cases." in said(app.markdown)
    assert "What happened" in said(app.markdown)
    assert (
        sum(map(int, re.findall(r"· (\d+) case", " ".join(b.label for b in app.button)))) == count
    )


def test_without_cases_the_page_says_what_to_do():
    assert "No cases are open yet" in said(opened("cohort")[0].subheader)


@pytest.mark.parametrize(
    ("outcome", "distance", "says"),
    [
        ("class", "forest", "expected and not tested"),
        ("number", "euclidean", "Mann–Whitney"),
        ("time", "gower", "log-rank"),
        ("none", "forest-unsupervised", "largest differences first"),
    ],
)
def test_every_section_works_for_every_outcome(outcome, distance, says):
    cases = clinic_cases(40, outcome=outcome, blanks=0.1)
    app, _ = cohort_page(cases, distance, read_patient(cases.schema, {"age": 60.0, "marker": 0.0}))
    assert "of your patient's" in said(app.markdown)
    app = ran(named(app.button, "**Group 1**").click())
    assert says in said(app.caption)
    assert "cases were checked" in said(in_section(app, "Cases to review").markdown)
    assert "On average" in said(in_section(app, "Compare distances").markdown)


def test_filters_links_and_search():
    cases = clinic_cases(40)
    app, work = cohort_page(cases)
    app = ran(named(app.selectbox, "Groups by").set_value("rules"))
    app = ran(named(app.selectbox, "Colour by").set_value("stage"))
    app = ran(named(app.radio, "Links").set_value("nearest"))
    oldest = cases.frame["age"].max()
    app = with_condition(app, "age", str(oldest))
    assert f"{(cases.frame['age'] == oldest).sum()} of 40 cases" in said(app.markdown)
    app = with_condition(app, "age", "200")
    assert "No case is left" in said(app.info)
    for _ in range(2):
        app = ran(named(app.button, "age is").click())
    app = with_condition(app, "smoker", ["yes"])
    assert f"is yes**: {(cases.frame['smoker'] == 'yes').sum()} of 40" in said(app.markdown)
    app = ran(named(app.button, "smoker is").click())

    app = ran(named(app.text_input, "Find").set_value("nobody"))
    assert 'has no case "nobody"' in said(app.caption)
    app = ran(named(app.text_input, "Find").set_value("C0007"))
    assert "Case C0007" in said(app.subheader)
    ran(named(app.button, "Open on the Patient page").click())
    assert work.patient == "C0007"


def test_a_large_cohort_starts_as_groups_and_any_case_can_be_found(monkeypatch):
    monkeypatch.setattr(space, "_SIZES", (60, 40))
    frame, truth = planted_frame(300)
    app, _ = cohort_page(cases_of(frame, "none"))
    assert "a sample of 60 of the 300 cases" in said(app.caption)
    assert named(app.button, "Draw a sample")
    app = ran(named(app.text_input, "Find").set_value("C0123"))
    assert "Case C0123" in said(app.subheader)
    assert f"{np.sum(truth == truth[123])} of 300 cases" in said(app.markdown)


def test_a_filter_reaches_the_groups_panel():
    cases = clinic_cases(60)
    app, _ = cohort_page(cases)
    app = with_condition(app, "age", "70")
    sizes = re.findall(r"· (\d+) case", " ".join(button.label for button in app.button))
    assert sum(map(int, sizes)) == (cases.frame["age"] >= 70).sum()
    app = ran(named(app.button, "**Group").click())
    assert f": {sizes[0]} case" in said(app.subheader)


def test_a_new_tab_finds_every_choice_and_new_cases_clear_them():
    app, work = cohort_page(clinic_cases(40, outcome="time"))
    choices = {"Colour by": "stage", "Within": "1 year"}
    for label, value in choices.items():
        app = ran(named(app.selectbox, label).set_value(value))
    app = with_condition(ran(named(app.radio, "Links").set_value("nearest")), "smoker", ["no"])
    app = in_section(app, "Compare distances")
    ran(named(app.selectbox, "Compare").set_value("euclidean"))

    def new_tab():
        tab = AppTest.from_file(Path(__file__).parents[2] / "app.py", default_timeout=120)
        tab.session_state["workspace"] = work
        return ran(tab.switch_page("pages/cohort.py"))

    app = new_tab()
    assert named(app.selectbox, "Compare").value == "euclidean"
    app = in_section(app, "Map and groups")
    assert {label: named(app.selectbox, label).value for label in choices} == choices
    assert named(app.radio, "Links").value == "nearest"
    assert named(app.button, "smoker is no")
    assert work.horizon == 12 and "Risk of death by 1 year" in said(app.markdown)

    work.open_cases(clinic_cases(30))
    work.learn(Recipe("gower")).wait()
    assert not any("smoker is" in button.label for button in new_tab().button)
