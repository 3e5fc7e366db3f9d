"""Saved projects in real browsers."""

import signal
import threading

from playwright.sync_api import expect

import casekin
from casekin.project.erasing import Erasure, prepare_erasure
from casekin.project.files import open_file
from tests.browser import job
from tests.browser.dashboard import go_to, settle
from tests.cohorts import clinic_cases, clinic_frame

PATIENT = {"age": "61", "marker": "0.4", "smoker": "yes"}


def test_a_project_lasts_grows_learns_and_forgets(serve, visit, tmp_path):
    frame = clinic_frame(42)
    frame[:40].to_csv(tmp_path / "ward.csv", index=False)
    frame.loc[41, list(PATIENT)] = [61, 0.4, "yes"]
    frame[39:].to_csv(tmp_path / "more.csv", index=False)
    server = serve()
    page = visit(server)
    job.upload(page, tmp_path / "ward.csv", "outcome")
    settle(page)
    job.learn(page, "Plain matching")
    job.paste(page, PATIENT)
    first = job.listed(page)
    page.get_by_role("textbox", name="Reason").fill("Frailer than these")
    job.press(page, "I override")
    expect(page.get_by_text("Noted in the project")).to_be_visible()

    other = visit(server)
    expect(other.get_by_text("open in another browser")).to_be_visible()
    expect(other.get_by_text("ward.csv")).to_have_count(0)

    page.goto("about:blank"), other.goto("about:blank"), server.stop()
    serve(home=server.home, port=server.port)
    other.goto(server.url)
    expect(other.get_by_text("ward.csv")).to_be_visible()
    other.close()
    page.goto(f"{server.url}/patient")
    job.wait_for_pictures(page)
    assert job.listed(page) == first

    go_to(page, "Cases")
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(tmp_path / "more.csv")
    expect(page.get_by_text("2 new, 0 updated, 1 duplicate")).to_be_visible()
    page.get_by_role("button", name="Add to the project").dblclick()
    expect(page.get_by_text("In: C0041")).to_be_visible()
    settle(page)
    page.get_by_role("tab", name="History").click()
    job.choose(page, "earlier result", "Overrode")
    expect(page.get_by_text("Overrode a result: Frailer than these")).to_be_visible()

    go_to(page, "Patient")
    page.get_by_text("Teach the distance").click()
    job.choose(page, "Compared with this patient", first[7])
    job.press(page, "is alike")
    expect(page.get_by_text(f"Latest: {first[7]} is alike")).to_be_visible()
    job.press(page, "Show the effect")
    expect(page.get_by_text("held-out cases (95% interval")).to_be_visible()
    job.press(page, "Keep this change")
    expect(page.get_by_text("1 mark, 1 in use")).to_be_visible()

    go_to(page, "Cases")
    page.get_by_role("tab", name="Erase a patient").click()
    page.get_by_role("textbox", name="Id to erase").fill("C0041")
    page.keyboard.press("Enter")
    job.press(page, "Erase 1 case for good")
    expect(page.get_by_text("has been erased")).to_be_visible()
    (path,) = server.home.glob("projects/*.casekin")
    assert open_file(path).about.cases == 41 and b"C0041" not in path.read_bytes()


def test_waiting_for_a_page_outlasts_a_server_that_is_slow_to_start_its_run(server, page):
    server.process.send_signal(signal.SIGSTOP)
    threading.Timer(1.5, server.process.send_signal, [signal.SIGCONT]).start()
    go_to(page, "Patient")
    assert page.get_by_text("No cases are open yet").is_visible()


def test_an_erased_patient_is_gone_from_other_tabs_and_from_a_colleagues_page(
    serve, visit, tmp_path
):
    path = tmp_path / "Ward.CASEKIN"
    casekin.fit(clinic_cases(40), "gower").save(path, passphrase="correct horse")
    server = serve(path, env={"CASEKIN_PASSPHRASE": "correct horse"})
    patient = visit(server, "patient")
    job.paste(patient, PATIENT)
    first, second, *_ = job.listed(patient)
    cases = patient.context.new_page()
    cases.goto(server.url)
    settle(cases)

    def erase_elsewhere(case):
        project = open_file(path, "correct horse")
        prepare_erasure(project, Erasure.of(project.state.cases, case))()
        return project.about.revision

    # A click that reruns only a fragment, with text in its form.
    revision = erase_elsewhere(first)
    patient.get_by_role("textbox", name="Reason").fill("Frailer than these")
    job.press(patient, "I override")
    expect(patient.get_by_text("nothing was written")).to_be_visible()
    assert first not in job.listed(patient)
    expect(patient.get_by_role("textbox", name="Reason")).to_have_value("Frailer than these")
    job.press(patient, "I override")
    expect(patient.get_by_text("Noted in the project")).to_be_visible()

    # A callback that holds the cases as they were.
    job.choose(cases, "Outcome", "smoker")
    expect(cases.get_by_text("nothing was written")).to_be_visible()
    assert open_file(path, "correct horse").about.revision == revision

    # A download that was offered before the erasure.
    taken = []
    patient.on("download", lambda download: taken.append(download))
    erase_elsewhere(second)
    patient.locator(".st-key-download-table button").click()
    expect(patient.get_by_text("nothing was written")).to_be_visible()
    assert second not in job.listed(patient) and taken == []
    with patient.expect_download() as download:
        patient.locator(".st-key-download-table button").click()
    table = download.value.path().read_text()
    assert job.listed(patient)[0] in table and second not in table


def test_eight_browsers_at_once_each_get_their_own_results(server, visit, tmp_path):
    pages, expected = [visit(server) for _ in range(8)], []
    for number, page in enumerate(pages):
        path = tmp_path / f"site{number}.csv"
        frame = clinic_frame(30, seed=number)
        frame.assign(case_id=f"S{number}" + frame.case_id).to_csv(path, index=False)
        page.locator("input[type=file]").first.set_input_files(path)
        retriever = casekin.fit(casekin.read_cases(path, outcome="outcome"), "forest")
        expected.append(retriever.retrieve(PATIENT).ids)

    # No step waits for its result before the next browser takes the same step.
    row = "\n".join("\t".join(cells) for cells in (PATIENT, PATIENT.values()))
    for step in (
        lambda page: page.get_by_role("button").filter(has_text="as the outcome").first.click(),
        settle,
        lambda page: page.get_by_role("link", name="choose a distance").click(),
        lambda page: (
            page.get_by_test_id("stRadio").get_by_text("Random forest", exact=True).click()
        ),
        lambda page: page.get_by_role("heading", name="Random forest", exact=True).wait_for(),
        lambda page: job.press(page, "Learn this distance"),
        lambda page: job.press(page, "Find similar cases"),
        lambda page: page.get_by_text("Paste", exact=True).click(),
        lambda page: page.get_by_role("textbox", name="A row from").fill(row),
        lambda page: job.press(page, "Use this row"),
        job.wait_for_pictures,
    ):
        for page in pages:
            step(page)
    assert [job.listed(page) for page in pages] == expected
