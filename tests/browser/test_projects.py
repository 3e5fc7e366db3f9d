"""Saved projects in real browsers."""

from playwright.sync_api import expect

import casekin
from casekin.project.files import open_file
from tests.browser import job
from tests.browser.dashboard import go_to, settle
from tests.cohorts import clinic_frame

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
