"""No page goes round the gate, and the gate holds on real pages."""

import ast
import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

import casekin.ui.serving  # noqa: F401  (sets how uploads are held)
from casekin import CasekinError
from casekin.project.erasing import Erasure
from casekin.project.files import open_file
from casekin.project.folder import saved_projects
from casekin.project.gate import Outdated, Tab
from casekin.project.workspace import Workspace
from casekin.reading.queries import read_patient
from tests.cohorts import clinic_cases
from tests.project.test_pages import app_with, labelled
from tests.project.test_team import SETTINGS
from tests.project.test_workspace import held_learning

ROOT = Path(__file__).parents[2]
ONLY_IN = {
    "fragment": "gate.py",
    "download_button": "downloads.py",
    "dialog": "",
    "logout": "signin.py",
}
WRITERS = {"commit", "update", "erase", "undo", "describe", "record", "move", "protect"}
WRITERS |= {"keep_patient", "portable", "database"}


def ways_round(source, file=""):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module == "streamlit":
            yield from (alias.name for alias in node.names if alias.name in ONLY_IN)
        if isinstance(node, ast.Attribute):
            on_project = ast.unparse(node.value).split(".")[-1] in ("opened", "project")
            if ONLY_IN.get(node.attr, file) != file or (on_project and node.attr in WRITERS):
                yield ast.unparse(node)


def test_no_page_has_a_fragment_a_download_or_a_write_of_its_own():
    files = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("core/ui/**/*.py")]
    found = {str(file): list(ways_round(file.read_text(), file.name)) for file in files}
    assert len(found) > 40 and {file: ways for file, ways in found.items() if ways} == {}
    page = "@st.fragment\ndef f(): left.download_button('x', b''); work.opened.commit(a, b)"
    assert len(list(ways_round(page, "page.py"))) == 3


def colleague(work):
    other = Workspace("second")
    other.open_project(work.path)
    return other


def erase(work, case):
    job = work.erase(Erasure.of(work.cases, case))
    job.wait()
    assert job.error is None


@pytest.mark.parametrize("meanwhile", ["erase", "switch"])
def test_a_correction_from_an_outdated_tab_writes_nothing(learned, meanwhile):
    work = learned(distance="gower")
    app = app_with(work)
    erase(work, "C0003") if meanwhile == "erase" else work.open_cases(clinic_cases(25))
    files = {path: path.read_bytes() for path in saved_projects("")[0]}
    labelled(app.selectbox, "Outcome").set_value("smoker").run()
    assert any("changed elsewhere" in warning.value for warning in app.warning)
    assert files == {path: path.read_bytes() for path in files} and not app.exception
    labelled(app.selectbox, "Outcome").set_value("smoker").run()
    assert work.cases.schema.outcome.column == "smoker"
    assert len(work.cases) == {"erase": 39, "switch": 25}[meanwhile]


@pytest.mark.parametrize("meanwhile", ["erase", "switch"])
def test_a_late_message_does_not_wake_a_widget_of_the_page_before(learned, meanwhile):
    """A progress bar sends every widget's value four times a second, some of them too late."""
    work = learned(distance="gower")
    app = app_with(work)
    late = app._tree.get_widget_states()
    erase(work, "C0003") if meanwhile == "erase" else work.open_cases(clinic_cases(25))
    state = work.project.state
    app.run()._run(late)
    assert work.project.state is state and not app.exception and not app.error


def test_a_button_drawn_for_one_project_does_not_act_on_another(learned):
    work = learned(distance="gower")
    app = app_with(work)
    work.open_cases(clinic_cases(25))
    labelled(app.button, "Close project").click().run()
    assert len(work.cases) == 25 and "changed elsewhere" in app.warning[0].value


def test_a_verdict_on_an_outdated_result_keeps_its_text_and_goes_through_next_time(learned):
    work = learned(distance="gower")
    work.set_patient("C0001")
    app, nearest = app_with(work, "patient"), work.answer.neighbours.ids[0]
    erase(colleague(work), nearest)
    labelled(app.text_input, "Reason").set_value("Frailer")
    labelled(app.button, "I override").click().run()
    assert work.project.entries()[0].action == "erase" and nearest not in work.answer.neighbours.ids
    assert labelled(app.text_input, "Reason").value == "Frailer"
    labelled(app.button, "I override").click().run()
    assert work.project.entries()[0].details["reason"] == "Frailer"
    assert labelled(app.text_input, "Reason").value == ""


def test_after_an_erasure_a_form_goes_on_unless_it_held_that_patient(learned):
    work = learned(distance="gower")
    schema, row = work.cases.schema, work.cases.frame.iloc[3]
    erased = {column.name: row[column.name] for column in schema.features}
    tab = Tab(work)
    work.asking = lambda: tab
    work.set_patient(read_patient(schema, {"age": 99, "smoker": "no"}))
    erase(colleague(work), "C0003")
    with pytest.raises(Outdated):
        work.set_patient(read_patient(schema, erased))
    work.set_patient(read_patient(schema, {"age": 99, "smoker": "no", "marker": 7}))
    assert work.patient.values["marker"] == 7


@pytest.mark.parametrize("how", ["unshared", "taken off the list"])
def test_a_job_saves_nothing_once_its_user_has_lost_access(learned, home, how):
    ana, ben = learned(user="ana@example.org"), Workspace("second", "ben@clinic.example")
    ana.share((ben.user,))
    ben.open_project(ana.path)
    job, go = held_learning(ben)
    if how == "unshared":
        ana.unshare(ben.user)
    else:
        (home / "sign-in.toml").write_text(SETTINGS.replace("@clinic", "@other"))
    go.set(), job.wait()
    assert job.error and open_file(ana.path).about.distance == "forest"


def test_with_saving_off_a_saved_project_is_a_copy_that_an_erasure_still_reaches(learned):
    owner, work = learned(distance="gower"), Workspace("second")
    before = owner.path.read_bytes()
    work.set_saving(False)
    work.open_project(owner.path)
    work.set_patient(read_patient(work.cases.schema, {"age": 61}))
    work.give_verdict(False, "Frailer")
    assert work.unsaved and owner.path.read_bytes() == before
    with pytest.raises(CasekinError, match="would stay in the saved project"):
        erase(work, "C0003")
    erase(owner, "C0003")
    work.catch_up()
    assert work.cases is None and "erased" in work.notices[0]


def test_other_cases_are_offered_only_once_unsaved_work_may_go():
    work = Workspace()
    work.set_saving(False), work.open_cases(clinic_cases(20))
    app = app_with(work)
    assert not [button for button in app.button if "synthetic" in button.label]
    labelled(app.checkbox, "Discard it").check().run()
    labelled(app.button, "Heart failure").click().run()
    assert len(work.cases) > 20 and not labelled(app.checkbox, "Discard it").value


def test_a_large_upload_stays_in_memory(monkeypatch):
    async def upload(request):
        async with request.form() as form:
            return PlainTextResponse(str(len(await form["file"].read())))

    async def send_one():
        app = Starlette(routes=[Route("/", upload, methods=["PUT"])])
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await client.put("http://localhost/", files={"file": b"x" * 2_500_000})

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("on disk"))
    with ThreadPoolExecutor() as pool:  # Playwright may have an event loop in this thread
        assert pool.submit(asyncio.run, send_one()).result().text == "2500000"
