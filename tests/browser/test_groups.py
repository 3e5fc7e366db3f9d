import pandas as pd
from playwright.sync_api import expect

from tests.browser.dashboard import go_to, settle
from tests.cohorts import clinic_frame


def test_a_list_opens_a_patient_and_back_returns_to_it(serve, visit, tmp_path):
    frame = clinic_frame(90)
    frame[:80].to_csv(tmp_path / "cases.csv", index=False)
    frame[80:].drop(columns="outcome").to_csv(tmp_path / "list.csv", index=False)
    page = visit(serve(tmp_path / "cases.csv"), "distance")
    page.get_by_role("button", name="Learn this distance").click()
    expect(page.get_by_text("In use:")).to_be_visible()
    go_to(page, "Patient")
    page.get_by_text("File", exact=True).click()
    page.locator("input[type=file]").first.set_input_files(tmp_path / "list.csv")
    listed = page.get_by_text("A list of 10 patients")
    back = page.get_by_role("button", name="Back to the list")

    for leave in (page.go_back, back.click):
        expect(listed).to_be_visible()
        settle(page)
        page.locator(".dvn-scroller").click(position={"x": 150, "y": 120})
        expect(back).to_be_visible()
        settle(page)
        assert page.url.endswith("row=3")
        leave()
    expect(listed).to_be_visible()
    page.reload()
    expect(listed).to_be_visible()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="List (CSV)").click()
    assert pd.read_csv(download.value.path())["id"].tolist() == frame["case_id"][80:].tolist()
