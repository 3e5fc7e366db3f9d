"""A database file, a load in another unit and the series of syncs, in a real browser."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

import casekin
from tests.browser import job
from tests.browser.dashboard import go_to, settle
from tests.cohorts import clinic_frame


def test_a_database_opens_a_wrong_unit_is_held_back_and_syncs_are_listed(serve, visit, tmp_path):
    frame = clinic_frame(150)
    with closing(sqlite3.connect(tmp_path / "ward.db")) as database:
        frame[:120].to_sql("admissions", database, index=False)
        frame[["case_id"]].to_sql("consents", database, index=False)
    frame[120:].assign(age=frame["age"] * 12).to_csv(tmp_path / "more.csv", index=False)
    server = serve()
    page = visit(server)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "ward.db")
    expect(page.get_by_text('has the tables "admissions", "consents"')).to_be_visible()
    page.get_by_role("textbox", name="Table or query").fill("SELECT * FROM admissions")
    page.keyboard.press("Control+Enter")
    settle(page)
    page.get_by_role("button", name="Open", exact=True).click()
    settle(page)
    page.get_by_role("button", name="outcome").filter(has_text="as the outcome").click()
    page.get_by_role("button", name="as the outcome").wait_for(state="detached")
    settle(page)
    job.learn(page)

    go_to(page, "Cases")
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(tmp_path / "more.csv")
    add = page.get_by_role("button", name="Add to the project")
    expect(add).to_be_disabled()
    page.get_by_text('Numbers in "age" are about').click()
    expect(add).to_be_enabled()

    (path,) = server.home.glob("projects/*.casekin")
    for count in (125, 130, 150):
        casekin.open_project(path).sync(frame[:count])
    page.reload()
    settle(page)
    go_to(page, "Validate")
    expect(page.get_by_text("Updates from the source")).to_be_visible()
    expect(page.get_by_text("AUC after each run")).to_be_visible()
    settle(page)
