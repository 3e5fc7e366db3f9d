from playwright.sync_api import expect

from benchmarks import designed
from tests.browser.job import choose, learn, press


def test_questions_on_the_design_lead_to_a_landmark_and_late_entry(page, tmp_path):
    designed.late_treatment(0, 700, entry=True).frame.to_csv(tmp_path / "c.csv", index=False)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "c.csv")
    page.get_by_text("Time to an event", exact=True).click()
    choose(page, "Follow-up time", "days")
    choose(page, "Status column", "status")
    choose(page, "The event is", "dead")
    press(page, "It is the time of entry")
    expect(page.locator(".design")).to_contain_text("came under observation late")
    page.get_by_test_id("stExpander").get_by_text("Treatment", exact=True).click()
    choose(page, "What was done", "care")
    page.get_by_text("No comparison of treatments until").wait_for()
    choose(page, "Treatment started at", "wait")
    expect(page.locator(".design")).to_contain_text("no longer at risk at the landmark")
    page.reload()
    expect(page.locator(".design")).to_contain_text("in the comparison of treatments")
    learn(page)
    press(page, "Try a stored case")
    expect(page.get_by_text("options are compared from a landmark")).to_be_visible()
