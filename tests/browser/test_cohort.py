import json

import pandas as pd
from playwright.sync_api import expect

from tests.browser.dashboard import go_to, settle
from tests.cohort.planted import planted_frame


def selected(page):
    return json.loads(
        page.locator(".ck-linked[data-selected]").first.get_attribute("data-selected")
    )


def test_the_three_views_share_a_selection_and_a_case_opens_as_the_patient(serve, visit, tmp_path):
    frame, _ = planted_frame(60)
    frame = frame.rename(columns={"signal0": "![](x.png) <b>"})
    frame.to_csv(tmp_path / "cases.csv", index=False)
    page = visit(serve(tmp_path / "cases.csv"), "distance")
    page.get_by_role("button", name="Learn this distance").click()
    expect(page.get_by_text("In use:")).to_be_visible()
    go_to(page, "Cohort")
    graph, treemap, heatmap = (
        page.locator(f'[data-title="{title}"]')
        for title in ("Neighbourhood graph", "Treemap", "Similarity heatmap")
    )
    expect(heatmap.locator(".hm").first).to_be_visible()
    settle(page)

    box = graph.locator(".nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 3)
    page.mouse.down()
    for across, down in ((0.5, 0.01), (0.5, 0.99), (0.01, 0.99)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=3)
    page.mouse.up()
    expect(page.get_by_text("Your selection:")).to_be_visible()
    lassoed = selected(page)
    assert 1 < len(lassoed) < 60
    with page.expect_download() as download:
        page.get_by_role("button", name="These cases (CSV)").click()
    table = pd.read_csv(download.value.path())
    assert sorted(table["id"]) == sorted(lassoed)
    assert {"group", "signal1"} < set(table.columns)

    go_to(page, "Patient")
    go_to(page, "Cohort")
    page.reload()
    expect(page.get_by_text(f"Your selection: {len(lassoed)} cases")).to_be_visible()
    settle(page)
    assert selected(page) == lassoed

    tiles = treemap.locator(".treemaplayer")
    tiles.get_by_text("Group 1", exact=True).click(force=True)
    expect(page.get_by_role("heading", name="Group 1:")).to_be_visible()
    tiles.get_by_text("C0007", exact=True).click(force=True)
    expect(page.get_by_role("heading", name="Case C0007")).to_be_visible()
    expect(page.locator('tr[aria-selected="true"]')).to_have_attribute("data-case", "C0007")
    expect(graph.locator(".shapelayer path")).to_have_count(1)
    expect(graph.locator(".selectionlayer path")).to_have_count(0)
    expect(heatmap.locator(".shapelayer path")).to_have_count(4)  # a row, a column, their halos

    page.get_by_role("button", name="Open on the Patient page").click()
    expect(page.get_by_role("heading", name="Patient", exact=True)).to_be_visible()
    expect(page.get_by_text("C0007").first).to_be_attached()


def test_subgroups_open_and_the_page_comes_back_as_it_was_left(serve, visit, tmp_path):
    frame, _ = planted_frame(90)
    pd.concat([frame, frame[:2].assign(case_id=["twin0", "twin1"])]).to_csv(
        tmp_path / "cases.csv", index=False
    )
    page = visit(serve(tmp_path / "cases.csv"), "distance")
    page.get_by_role("button", name="Learn this distance").click()
    expect(page.get_by_text("In use:")).to_be_visible()
    go_to(page, "Cohort")
    page.get_by_role("button", name="Group 1").click()
    page.get_by_role("button", name="Open this group").click()
    tiles = page.locator(".treemaplayer")
    tiles.get_by_text("Subgroup 1a").click(force=True)
    expect(page.get_by_role("heading", name="Subgroup 1a:")).to_be_visible()
    expect(tiles.get_by_text("Subgroup 1b")).to_have_count(0)

    page.get_by_text("Cases to review").click()
    page.get_by_text("Near-duplicates (4)").click()
    page.get_by_text("Same as C0001").click()
    expect(page.get_by_role("heading", name="Case twin1")).to_be_visible()
    go_to(page, "Patient")
    go_to(page, "Cohort")
    expect(page.get_by_role("heading", name="Case twin1")).to_be_visible()
    page.get_by_text("Map and groups").click()
    expect(page.get_by_role("heading", name="Subgroup 1a:")).to_be_visible()
