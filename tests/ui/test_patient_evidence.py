import pytest
from streamlit.testing.v1 import AppTest

from casekin.distances.recipe import Recipe
from casekin.evidence.filters import Rule
from casekin.reading.queries import read_patient
from tests.cohorts import cases_of, clinic_cases, clinic_frame
from tests.evidence.asked import OUTCOMES, PATIENT, without
from tests.ui import test_patient_pages as pages


def opened(outcome, fields, distance="forest"):
    cases = clinic_cases(200, outcome=outcome)
    return pages.opened("patient", cases, Recipe(distance, 30), read_patient(cases.schema, fields))


def reloaded(work):
    app = AppTest.from_file(pages.APP, default_timeout=300)
    app.session_state["workspace"] = work
    return pages.ran(app.switch_page("pages/patient.py"))


def on_tab(app, name):
    app.session_state[f"evidence-tabs-{len(app.tabs)}"] = name
    return pages.ran(app)


def said(app):
    assert not app.exception
    texts = [text.value for text in (*app.markdown, *app.caption, *app.warning, *app.info)]
    texts += [one.proto.body for one in app.get("html") if "ck-summary" in one.proto.body]
    return " ".join(texts).replace("\u2060\\", "")


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_every_part_shows_for_each_type_of_outcome(outcome):
    app, _ = opened(outcome, without("noise"))
    assert "What joins them" in said(app)
    assert "not the effect" in said(labelled(app.selectbox, "Split").select("smoker").run())
    for tab, expected in (
        ("Ledger", "adds up to"),
        ("Counter-examples", "cases that"),
        ("What to measure next", "would move this most"),
        ("How firm", "varied by chance"),
        ("Report", "team meeting"),
    ):
        assert expected in said(on_tab(app, tab))
    labelled(on_tab(app, "What if").selectbox, "Change").select("marker")
    labelled(on_tab(app, "What if").text_input, "From 1 to").set_value("-1")
    assert "Entering" in said(on_tab(app, "What if"))


def test_no_precedent_shows_no_figure():
    app, _ = opened("class", PATIENT | {"age": 547.0})
    assert "No estimate is given" in said(app)
    assert "nothing to show here" in said(app)
    assert "in 100" not in said(app)


def test_a_cohort_with_no_outcome_speaks_of_no_estimate():
    text = said(opened("none", PATIENT, "gower")[0])
    assert "holds many patients like this one" in text
    assert "estimate" not in text


def test_a_rule_that_cannot_apply_or_leaves_nobody_says_so_and_is_logged():
    app, work = opened("class", without("stage") | {"marker": 1.00005})
    labelled(app.multiselect, "Must match").select("stage").select("marker").run()
    assert "Not applied: the same stage" in said(app)
    labelled(app.number_input, "marker").set_value(0.0).run()
    assert "No stored case can be counted" in said(app)
    logged = work.project.entries()[0].details
    assert logged["neighbours"] == []
    assert [rule["column"] for rule in logged["must_match"]] == ["stage", "marker"]


def test_a_horizon_beyond_the_follow_up_leaves_nothing_to_add_up():
    app, work = opened("time", PATIENT)
    work.ask(horizon=999.0)
    assert "No estimate at" in said(app.run())
    assert "nothing to add up" in said(on_tab(app, "Ledger"))


def test_the_whole_question_survives_a_reload_and_drawing_writes_nothing():
    frame = clinic_frame(200, outcome="time")
    frame.loc[::9, "status"] = "transplant"
    app, work = pages.opened("patient", cases_of(frame, "time"), Recipe("gower"), "C0005")
    labelled(app.multiselect, "Must match").select("smoker").run()
    labelled(app.selectbox, "Within").select("5 years").run()
    labelled(app.multiselect, "Statuses that rule").select("transplant").run()
    work.job("learn").wait()
    before, entries = said(pages.ran(app)), work.project.entries()
    assert "within 5 years" in before and "had transplant first" in before
    assert (work.question.rules, work.question.horizon) == ((Rule("smoker"),), 60)
    assert said(reloaded(work)) == before
    assert work.project.entries() == entries


def test_the_about_page_states_the_intended_use():
    app = AppTest.from_file("../../pages/about.py", default_timeout=120).run()
    assert "research software, and it is not for time-critical decisions" in said(app)
