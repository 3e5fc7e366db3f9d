from playwright.sync_api import expect

from tests.browser.dashboard import go_to, settle
from tests.records.wards import ward


def test_records_are_cut_at_an_index_time_and_drawn_in_a_linked_timeline(page, tmp_path):
    paths = [tmp_path / "stays.csv", tmp_path / "labs.csv"]
    for table, path in zip(ward(), paths, strict=True):
        table.to_csv(path, index=False)
    page.locator("input[type=file]").first.set_input_files(paths)
    page.get_by_role("combobox", name="Index time").fill("48h")
    page.get_by_role("option", name="48h").click()
    settle(page)
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("matched as at 48 hours")).to_be_visible()
    go_to(page, "Distance")
    for label in ("this distance", "Find similar cases", "Try a stored case"):
        page.get_by_role("button", name=label).click()

    timeline = page.locator(".ck-card[data-title=Timeline]")
    followed = timeline.locator(".trace.ck-followed").first
    followed.wait_for()
    settle(page)
    third = page.locator(".ck-linked tr[data-case]").nth(2)
    third.click()
    drawn = followed.evaluate("line => line.__data__[0].trace.meta.case")
    assert drawn == third.get_attribute("data-case")
    settle(page)
    timeline.locator(".trace:not(.ck-followed) .point").nth(5).click(force=True)
    expect(third).to_have_attribute("aria-selected", "false")
