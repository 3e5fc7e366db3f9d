from dataclasses import replace

from playwright.sync_api import expect

from casekin.examples.lesions import lesion_files
from tests.browser.dashboard import go_to, settle
from tests.scans.files import written, zipped


def test_uploaded_scans_are_shown_enlarged_and_searched_by_a_dragged_box(page, tmp_path):
    table, *scans = lesion_files(30)
    archive = zipped("cases.zip", [replace(table, name="cases.csv"), *scans])
    page.locator("input[type=file]").first.set_input_files(written(tmp_path, [archive]))
    page.get_by_role("button", name="Open the cases").click()
    expect(page.get_by_text("in 3 views")).to_be_visible()
    go_to(page, "Distance")
    for label in ("Learn this distance", "Find similar cases", "Try a stored case"):
        page.get_by_role("button", name=label).click()
    tile = page.locator(".ck-card[data-title^=Gallery] .bars .point").nth(3)
    tile.wait_for()
    settle(page)
    tile.click(force=True)
    expect(page.locator(".ck-scans figcaption").last).to_contain_text("3 · L")
    expect(page.locator(".ck-passages")).to_contain_text("3 · L")
    settle(page)

    scan = page.locator(".ck-draggable")
    scan.drag_to(scan, source_position={"x": 130, "y": 90}, target_position={"x": 220, "y": 170})
    expect(page.get_by_text("the oval in the box is compared")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Remove the box").click()
    expect(page.get_by_text("the oval in the box is compared")).to_have_count(0)
