from playwright.sync_api import expect

import casekin
from tests.browser.dashboard import go_to, settle
from tests.cohorts import clinic_cases, clinic_frame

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


def test_a_saved_dossier_keeps_what_was_typed_as_text_and_still_draws(browser, tmp_path):
    casekin.evaluate(clinic_cases(60), "gower", k=5, baselines=False).report(tmp_path / "d.html")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((tmp_path / "d.html").as_uri())
        page.get_by_role("textbox", name="Item 17").fill(f"Waived\n{ODD}")
        with page.expect_download() as download:
            page.get_by_role("button", name="Save a copy").click()
        download.value.save_as(tmp_path / "copy.html")
        page.goto((tmp_path / "copy.html").as_uri())
        assert page.get_by_role("textbox", name="Item 17").inner_text() == f"Waived\n{ODD}"
        expect(page.locator(".js-plotly-plot")).to_have_count(3)
