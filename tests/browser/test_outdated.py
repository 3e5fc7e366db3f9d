"""Each control that changes a project, with a change from elsewhere between drawing and click."""

import itertools

import pytest
from playwright.sync_api import expect

import casekin
from casekin.project.adding import adding, addition_to
from casekin.project.erasing import Erasure, prepare_erasure
from casekin.project.files import open_file
from casekin.reading.further import read_further_cases
from tests.browser import job
from tests.browser.dashboard import go_to, settle
from tests.cohorts import cases_of, clinic_frame

FRAME = clinic_frame(70)


class Ward:
    """A page with a project open, and a colleague who changes its file."""

    def __init__(self, page, server, folder):
        self.page, self.rows = page, itertools.count(50)
        casekin.fit(cases_of(FRAME[:40]), "gower").save(folder / "ward.casekin")
        others = set(server.home.glob("projects/*.casekin"))
        page.locator("input[type=file]").first.set_input_files(folder / "ward.casekin")
        page.get_by_role("tab", name="Saving").wait_for()
        settle(page)
        (self.path,) = set(server.home.glob("projects/*.casekin")) - others

    def add(self):
        project, row = open_file(self.path), FRAME.iloc[[next(self.rows)]]
        addition = addition_to(project, read_further_cases(project.state.cases.schema, row))
        project.commit(project.state, adding(project.state, addition))

    def erase(self, case):
        project = open_file(self.path)
        prepare_erasure(project, Erasure.of(project.state.cases, case))()

    def refused(self, button, meanwhile=None):
        """The click writes nothing, and says so in view, wherever the page is scrolled to."""
        control = self.page.get_by_role("button", name=button).first
        control.wait_for()
        settle(self.page)
        (meanwhile or self.add)()
        before, said = self.path.read_bytes(), self.refusals()
        control.click()
        settle(self.page)
        expect(self.page.get_by_text("nothing was written")).to_be_in_viewport()
        assert self.path.read_bytes() == before and self.refusals() != said, button
        self.page.keyboard.press("Escape")

    def refusals(self):
        """Each has a key of its own, so an earlier one cannot pass for it."""
        boxes = self.page.locator('[class*="st-key-refusal-"]')
        return boxes.evaluate_all("boxes => boxes.map((box) => box.className)")

    def open_tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        settle(self.page)


@pytest.fixture
def ward(page, server, tmp_path):
    return Ward(page, server, tmp_path)


def test_the_cases_pages_controls_refuse_and_keep_what_was_entered(ward, tmp_path):
    page = ward.page
    FRAME[40:42].to_csv(tmp_path / "more.csv", index=False)
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(tmp_path / "more.csv")
    ward.refused("Add to the project")
    job.press(page, "Add to the project")
    expect(page.get_by_text("Done: 2 new")).to_be_visible()
    for button in ("Undo: added", "Relearn", "Close project"):
        ward.refused(button)

    ward.open_tab("Views and new columns")
    page.get_by_role("textbox", name="Or all whose name").fill("m")
    page.get_by_role("textbox", name="Name of the view").fill("Blood")
    page.keyboard.press("Enter")
    ward.refused("Group as a view")
    expect(page.get_by_role("textbox", name="Name of the view")).to_have_value("Blood")

    ward.open_tab("Erase a patient")
    page.get_by_role("textbox", name="Id to erase").fill("C0020")
    page.keyboard.press("Enter")
    ward.refused("Erase 1 case for good", lambda: ward.erase("C0031"))
    expect(page.get_by_text("has been erased")).to_have_count(0)
    job.press(page, "Erase 1 case for good")
    expect(page.get_by_text("has been erased")).to_be_visible()
    assert "C0020" not in open_file(ward.path).state.cases.ids

    ward.open_tab("Saving")
    page.get_by_role("textbox", name="Name", exact=True).fill("Ward 7")
    ward.refused("Rename", lambda: open_file(ward.path).describe("rename", {}, name="Theirs"))
    job.press(page, "Rename")
    expect(page.get_by_role("heading", name="Project: Ward 7")).to_be_visible()
    job.press(page, "Set a passphrase")
    for label in ("New passphrase", "The same again"):
        page.get_by_role("textbox", name=label).fill("correct horse")
    ward.refused("Protect the project")
    page.get_by_role("button", name="Delete").first.click()
    ward.refused("Delete and close")


def test_learning_and_steering_refuse_and_a_pasted_patient_is_not_written_back(ward):
    page = ward.page
    go_to(page, "Distance")
    page.get_by_test_id("stRadio").get_by_text("Recommended").click()
    ward.refused("Learn this distance")
    go_to(page, "Patient")
    job.paste(page, FRAME.iloc[7].drop("outcome").dropna().astype(str).to_dict())
    page.get_by_text("Teach the distance").click()
    ward.refused("is alike")
    job.press(page, "is alike")
    expect(page.get_by_text("1 mark, 0 in use")).to_be_visible()
    job.press(page, "Show the effect")
    ward.refused("Keep this change")
    job.choose(page, "Marks so far", "is alike")
    ward.refused("Remove this mark")

    ward.refused("Use this row", lambda: ward.erase("C0007"))
    expect(page.get_by_role("textbox", name="A row from")).to_have_value("")
    job.press(page, "Use this row")
    settle(page)
    assert b"C0007" not in ward.path.read_bytes()


def test_a_tab_that_says_that_nothing_is_written_saves_nothing(page, server):
    page.get_by_text("Save my work as I go").click()
    expect(page.get_by_text("No patient data are written")).to_be_visible()
    second = page.context.new_page()
    second.goto(server.url)
    second.get_by_text("Save my work as I go").click()
    expect(second.get_by_text("Cases and patients are stored")).to_be_visible()
    before = set(server.home.glob("projects/*"))
    job.press(page, job.EXAMPLE)
    expect(page.get_by_text("nothing was written")).to_be_visible()
    expect(page.get_by_text("Cases and patients are stored")).to_be_visible()
    assert set(server.home.glob("projects/*")) == before
