"""The project's controls that the browser tests do not reach."""

from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from casekin.project.adding import plan_addition
from casekin.project.workspace import Workspace
from casekin.reading.further import read_further_cases
from tests.cohorts import clinic_frame

APP = Path(__file__).parents[2] / "app.py"


def app_with(work, page=None):
    app = AppTest.from_file(APP, default_timeout=120)
    app.session_state["workspace"] = work
    return app.run().switch_page(f"pages/{page}.py").run() if page else app.run()


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


def press(app, work, label):
    labelled(app.button, label).click().run()
    for job in filter(None, map(work.job, ("learn", "steer"))):
        job.wait()
    assert not (app.run().exception or app.error)


def test_saving_can_be_switched_off_before_any_case_is_opened(home):
    app = app_with(work := Workspace())
    labelled(app.toggle, "Save my work").set_value(False).run()
    press(app, work, "Heart failure clinic")
    assert work.cases is not None and not home.exists()
    assert any("Not saved" in caption.value for caption in app_with(work).caption)


def test_a_grown_project_offers_refreshing_relearning_and_undo(learned):
    work = learned()
    work.add(
        plan_addition(work.cases, read_further_cases(work.cases.schema, clinic_frame(60)[40:]))
    )
    app = app_with(work)
    assert any("Relearning is due" in text.value for text in app.markdown)
    for label, behind in (("Refresh", 15), ("Relearn", 0), ("Undo: learned", 15)):
        press(app, work, label)
        assert work.project.state.added == behind


def test_a_feature_is_turned_up_only_once_the_effect_is_kept(learned):
    work = learned(distance="gower")
    work.set_patient("C0001")
    app = app_with(work, "patient")

    def teach(step):
        app.session_state["steering"] = True
        step.run()

    teach(app)
    teach(labelled(app.multiselect, "Features to turn").set_value(["age"]))
    teach(labelled(app.select_slider, "age").set_value(4.0))
    teach(labelled(app.button, "Show the effect").click())
    work.job("steer").wait()
    teach(app)
    assert work.recipe.steering == 0
    teach(labelled(app.button, "Keep this change").click())
    assert work.matcher.relevance[0] == pytest.approx(4 / 8)


def test_a_server_that_listens_beyond_loopback_without_sign_in_shows_nothing(learned, monkeypatch):
    pretended, option = {"global.appTest": False, "server.address": "0.0.0.0"}, st.get_option
    monkeypatch.setattr(st, "get_option", lambda key: pretended.get(key, option(key)))
    app = AppTest.from_file(APP, default_timeout=120)
    app.session_state["workspace"] = learned()
    assert [title.value for title in app.run().title] == ["Casekin is not set up for this"]
    assert not app.button and "sign-in" in app.markdown[0].value
