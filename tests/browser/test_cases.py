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

    page.get_by_role("button", name="Leave as it is").first.click()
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


def test_a_protocol_is_downloaded_and_reads_the_next_file(page, visit, server, tmp_path):
    for name, seed in (("january", 0), ("february", 1)):
        frame = clinic_frame(100 + seed, seed=seed)
        frame.assign(copy=frame["outcome"]).to_csv(tmp_path / f"{name}.csv", index=False)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "january.csv")
    page.get_by_role("button", name="as the outcome").click()
    settle(page)
    page.get_by_role("tab", name="How it was read").click()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the protocol").click()
    download.value.save_as(tmp_path / "protocol.toml")

    page = visit(server)
    files = [tmp_path / "protocol.toml", tmp_path / "february.csv"]
    page.locator("input[type=file]").first.set_input_files(files)
    expect(page.get_by_text("Of 101 cases")).to_be_visible()
    expect(page.get_by_text("Shown but not matched on")).to_contain_text("copy")
