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
    app = ran(named(app.selectbox, "Show only").set_value("age"))
    oldest = cases.frame["age"].max()
    app = ran(named(app.number_input, "From").set_value(oldest))
    assert f"{(cases.frame['age'] == oldest).sum()} of 40 cases" in said(app.markdown)
    app = ran(named(app.number_input, "From").set_value(200.0))
    assert "No case is left" in said(app.info)
    app = ran(named(app.selectbox, "Show only").set_value("smoker"))
    app = ran(named(app.multiselect, "With the values").set_value([1]))
    assert f"smoker: yes**: {(cases.frame['smoker'] == 'yes').sum()} of 40" in said(app.markdown)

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
    app = ran(named(app.selectbox, "Show only").set_value("age"))
    app = ran(named(app.number_input, "From").set_value(70.0))
    sizes = re.findall(r"· (\d+) case", " ".join(button.label for button in app.button))
    assert sum(map(int, sizes)) == (cases.frame["age"] >= 70).sum()
    app = ran(named(app.button, "**Group").click())
    assert f": {sizes[0]} case" in said(app.subheader)


def test_a_new_tab_finds_every_choice_and_new_cases_clear_them():
    app, work = cohort_page(clinic_cases(40, outcome="time"))
    choices = {"Colour by": "stage", "Show only": "smoker", "Within": "1 year"}
    for label, value in choices.items():
        app = ran(named(app.selectbox, label).set_value(value))
    app = ran(named(app.radio, "Links").set_value("nearest"))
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
    assert work.horizon == 12 and "Risk of death by 1 year" in said(app.markdown)

    work.open_cases(clinic_cases(30))
    work.learn(Recipe("gower")).wait()
    assert named(new_tab().selectbox, "Show only").value is None
