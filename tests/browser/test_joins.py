from playwright.sync_api import expect

from tests.browser.dashboard import settle
from tests.cohorts import clinic_frame


def test_a_join_is_steered_a_leak_set_aside_and_further_cases_recoded(page, tmp_path):
    def click(name):
        page.get_by_role("button", name=name).first.click()
        settle(page)

    def choose(label, option):
        box = page.get_by_test_id("stSelectbox").filter(has_text=label).locator("input")
        box.scroll_into_view_if_needed()
        settle(page)  # scrolling shuts an open list
        box.click()
        page.get_by_role("option", name=option, exact=True).click()
        settle(page)

    frame = clinic_frame(50).assign(los=lambda frame: frame.age % 9 + 0.5)
    clinic, scan, more = (tmp_path / f"{name}.csv" for name in ("clinic", "scan", "more"))
    frame[:40].drop(columns="marker").to_csv(clinic, index=False)
    frame[["case_id", "marker"]][2:40].replace({"C0007": "c7"}).to_csv(scan, index=False)
    frame[40:].replace({"ill": "1", "well": "0"}).to_csv(more, index=False)

    page.locator("input[type=file]").first.set_input_files([clinic, scan])
    expect(page.get_by_text("37 of 41 cases are in every file")).to_be_visible()
    click("They are the same cases")
    expect(page.get_by_text("38 of 40 cases are in every file")).to_be_visible()
    with page.expect_download() as download:
        click("Download")
    assert download.value.path().read_text().split()[-2:] == ["C0000,scan.csv", "C0001,scan.csv"]

    click("as the outcome")
    expect(page.get_by_text("tells how long the stay was")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="It was known beforehand: match on it")).to_be_visible()

    page.locator("input[type=file]").last.set_input_files(more)
    expect(page.get_by_text("What does each of its labels stand for?")).to_be_visible()
    expect(page.get_by_role("button", name="Add to the project")).to_have_count(0)
    choose("“0”", "well")
    choose("“1”", "ill")
    click("Add to the project")
    expect(page.get_by_text("The project has 50 cases")).to_be_visible()
