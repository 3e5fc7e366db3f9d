from playwright.sync_api import expect

from tests.browser.dashboard import PATIENCE, go_to, settle
from tests.cohorts import clinic_frame

ROW = "age,noise,smoker,stage\n62,0.1,yes,II"


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_a_clinician_reads_the_evidence_and_prints_it(serve, visit, tmp_path):
    frame = clinic_frame(200, outcome="time")
    frame.loc[::9, "status"] = "transplant"
    frame.to_csv(tmp_path / "cases.csv", index=False)
    page = visit(serve(tmp_path / "cases.csv", "--time", "months", "--event", "status=died"))
    go_to(page, "Distance")
    page.get_by_role("button", name="Learn this distance").click()
    page.get_by_role("button", name="Find similar cases").click()
    page.get_by_text("Paste", exact=True).click()
    page.locator("textarea").fill(ROW)
    page.get_by_role("button", name="Use this row").click()

    summary = page.locator(".st-key-evidence-summary")
    expect(summary).to_contain_text("Little to go on")
    expect(summary).to_contain_text("marker is blank, and it matters")
    expect(page.get_by_text("Number at risk")).to_be_visible()

    summary.get_by_role("button", name="Competing").click()
    choose(page, "rule the event out", "transplant")
    expect(summary).to_contain_text("had transplant first")
    page.keyboard.press("Escape")
    choose(page, "Must match", "smoker")
    expect(summary).to_be_visible()  # the pasted patient outlasts the job that took over the page
    choose(page, "Within", "5 years")
    expect(summary).to_contain_text(f"the same smoker: {(frame['smoker'] == 'yes').sum()} of 200")
    expect(summary).to_contain_text("died within 5 years")
    before = summary.inner_text()
    page.reload()
    settle(page)
    expect(summary).to_have_text(before, use_inner_text=True)

    open_tab(page, "Report")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the report").click()
    download.value.save_as(tmp_path / "report.html")
    report, requests = page.context.new_page(), []
    report.on("request", lambda request: requests.append(request.url))
    report.goto((tmp_path / "report.html").as_uri(), timeout=PATIENCE * 1000)
    expect(report.locator(".js-plotly-plot")).to_have_count(5)
    expect(report.locator("body")).to_contain_text("Only cases with the same smoker")
    expect(report.locator("body")).to_contain_text("had transplant first")
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.url]
