from playwright.sync_api import expect

from tests.browser.dashboard import go_to, settle
from tests.cohorts import clinic_frame

ODD = "<b>ill</b> ![](x.png)"


def test_a_test_ends_in_a_sentence_plots_and_a_distance_to_use(page):
    content = clinic_frame(60).replace({"outcome": {"ill": ODD}}).to_csv(index=False).encode()
    upload = {"name": "cases.csv", "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").first.set_input_files(upload)
    page.get_by_role("button", name="as the outcome").click()
    settle(page)
    go_to(page, "Validate")
    page.get_by_role("button", name="Clear all").first.click()
    settle(page)
    page.get_by_role("button", name="Run the test").click()
    expect(page.get_by_text("on 60 patients it never saw")).to_be_visible()

    page.reload()
    page.get_by_text("Plots", exact=True).click()
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    expect(page.locator(".ytick", has_text="<b>ill</b>")).to_be_visible()

    page.get_by_role("button", name="Use this distance").click()
    expect(page.get_by_text("In use: Plain matching")).to_be_visible()
