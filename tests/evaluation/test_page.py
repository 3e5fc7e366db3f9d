import json
import threading
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

import casekin
from casekin.distances.recipe import Recipe
from casekin.project.workspace import Workspace
from tests.cohorts import clinic_cases, clinic_frame

APP = Path(__file__).parents[2] / "app.py"


def open_page(cases=None, work=None):
    work = work or Workspace()
    if cases is not None:
        work.open_cases(cases)
    app = AppTest.from_file(APP, default_timeout=120)
    app.session_state["workspace"] = work
    # Until app.py has run once, AppTest runs a page on its own, and so without the gate.
    return app.run().switch_page("pages/validate.py").run(), work


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def finish(app, work, button, job):
    labelled(app.button, button).click().run()
    work.job(job).wait()
    assert work.job(job).error is None
    assert not app.run().exception


def run_test(app, work):
    labelled(app.multiselect, "Distances to test").set_value(["euclidean"])
    labelled(app.checkbox, "Also test three standard models").uncheck()
    finish(app, work, "Run the test", "validate")


def test_the_empty_page_says_what_is_missing():
    assert open_page()[0].subheader[0].value == "No cases are open yet"
    assert (
        open_page(clinic_cases(outcome="none"))[0].subheader[0].value == "No outcome is named yet"
    )


@pytest.mark.parametrize("outcome", ["class", "number", "time"])
def test_every_part_shows_and_the_result_is_kept_with_the_project(outcome):
    app, work = open_page(clinic_cases(90, outcome=outcome, views=True, blanks=0.05))
    run_test(app, work)
    assert any("on 90 patients it never saw" in text.value for text in app.markdown)
    for part in app.segmented_control[0].options:
        app.segmented_control[0].set_value(part).run()
        assert not app.exception and not app.error
        assert part in ("Plots", "Threshold") or len(app.dataframe[0].value) > 1
    later = Workspace()
    later.open_project(work.path)
    assert [m.to_json() for m in later.validation.methods] == [
        m.to_json() for m in work.validation.methods
    ]

    finish(app, work, "Use this distance", "learn")
    assert work.recipe.distance in ("euclidean", "gower")


def test_a_separate_file_is_asked_for_and_then_tested_on():
    app, work = open_page(clinic_cases(60))
    labelled(app.selectbox, "Patients to test on").set_value("file").run()
    assert labelled(app.button, "Run the test").disabled
    content = clinic_frame(25, seed=1).to_csv(index=False).encode()
    app.file_uploader[0].set_value([("later.csv", content, "text/csv")]).run()
    labelled(app.checkbox, "Also test three standard models").uncheck().run()
    app = open_page(work=work)[0]  # as after a reload
    assert labelled(app.selectbox, "Patients to test on").value == "file"
    assert not labelled(app.checkbox, "Also test three standard models").value
    run_test(app, work)
    assert (work.validation.test_name, work.validation.truth.case_count) == ("later.csv", 25)


def test_a_study_and_a_comparison_run_from_the_page():
    app, work = open_page(clinic_cases(40))
    labelled(app.selectbox, "Study").set_value("missing").run()
    labelled(app.multiselect, "Methods").set_value(["gower"])
    finish(app, work, "Run the study", "study-missing")
    assert len(work.findings["study-missing"].points) == 6

    gate = threading.Event()
    rerun = work.start("study-missing", "Again", lambda progress: gate.wait(60))
    reloaded = open_page(work=work)[0]
    assert not any(button.label == "Cancel" for fold in reloaded.expander for button in fold.button)
    labelled(reloaded.button, "Cancel").click().run()
    gate.set()
    later = Workspace()
    later.open_project(work.path)
    assert rerun.cancelled and later.findings["study-missing"] == work.findings["study-missing"]
    row = later.findings["study-missing"].to_rows()[0]
    assert (row["metric"], row["outcome"], row["preset"]) == ("accuracy", "outcome", "tsymbal")

    def scores(best):
        rows = [{"distance": "a", "accuracy": best}, {"distance": "b", "accuracy": 0.5}]
        return f"{best}.json", json.dumps({"results": rows}).encode(), "application/json"

    app.file_uploader[0].set_value([scores(0.6 + n / 100) for n in range(6)]).run()
    assert any("a ranks first" in text.value for text in app.markdown)


def test_each_outcome_keeps_its_own_test_and_recalibration():
    def frame(count, seed, factor):
        stay = clinic_frame(count, outcome="number", seed=seed).outcome * factor
        return clinic_frame(count, seed=seed).assign(
            stay=stay, case_id=lambda f: f.case_id + str(seed)
        )

    app, work = open_page(casekin.read_cases(frame(80, 0, 1), outcome="outcome", also="stay"))
    work.learn(Recipe("euclidean")).wait()
    work.set_patient("C00030")
    before = work.answer.outcomes
    labelled(app.run().selectbox, "Outcome").set_value("stay").run()
    labelled(app.selectbox, "Patients to test on").set_value("file").run()
    content = frame(40, 1, 2).to_csv(index=False).encode()
    app.file_uploader[0].set_value([("site.csv", content, "text/csv")]).run()
    run_test(app, work)
    assert work.validation is None and any("stay ran too low" in w.value for w in app.warning)
    labelled(app.button, "Adopt the recalibration").click().run()
    after = work.answer.outcomes
    assert after["stay"]["mean"] == pytest.approx(2 * before["stay"]["mean"], rel=0.05)
    assert after["outcome"] == before["outcome"]
    assert "recalibrated-for-site" in [notice.code for notice in work.answer.notices]
    labelled(app.button, "Remove the recalibration").click().run()
    assert work.answer.outcomes == before
