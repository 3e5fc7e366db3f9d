from playwright.sync_api import expect

from tests.browser.dashboard import settle
from tests.cohorts import clinic_frame


def test_an_upload_with_odd_names_is_checked_corrected_and_downloaded(page, tmp_path):
    frame = clinic_frame()
    frame["![](x.png)"] = frame["outcome"]
    frame["<b>x</b>"] = ["=1+1", "plain"] * 60
    frame.to_csv(path := tmp_path / "cases.csv", index=False, sep=";", decimal=",")
    page.locator("input[type=file]").first.set_input_files(path)
    page.get_by_role("button", name="as the outcome").click()
    warning = page.get_by_text("alone all but gives the outcome away")
    assert '"![](x.png)" alone' in warning.inner_text().replace("\u2060", "")

    page.get_by_role("button", name="Don't match on it").click()
    expect(warning).to_have_count(0)
    page.reload()
    expect(page.get_by_text("Shown but not matched on")).to_contain_text("x.png")

    page.get_by_role("tab", name="Browse the cases").click()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download these cases").click()
    lines = download.value.path().read_text().splitlines()
    assert lines[0].endswith(",![](x.png),<b>x</b>")
    assert lines[1].endswith(",'=1+1")
