import pandas as pd
from playwright.sync_api import expect

from benchmarks.treated import simulate
from tests.browser.job import choose, learn, listed, press, wait_for_pictures


def test_a_trials_export_leads_to_every_outcome_under_each_treatment(page, tmp_path):
    trial = simulate(200, 0).frame("class").filter(["x0", "x1", "given", "died"])
    trial = trial.rename(columns={"died": "happened"}).rename_axis("id").reset_index()
    relapses = trial.assign(endpoint="relapse", happened=trial["happened"].to_numpy()[::-1])
    pd.concat([trial.assign(endpoint="death"), relapses]).to_csv(tmp_path / "t.csv", index=False)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "t.csv")
    press(page, "Each is an outcome of its own")
    choose(page, "Outcome", "happened for endpoint death")
    page.get_by_test_id("stExpander").get_by_text("Treatment", exact=True).click()
    choose(page, "What was done", "given")
    learn(page)
    press(page, "Try a stored case")

    options = page.locator("table.ck-options")
    expect(options.locator("thead th")).to_contain_text(["control (reference)", "drug"])
    expect(options.locator("tbody th")).to_contain_text(["death", "relapse"])
    expect(page.get_by_text("associations, not proven effects")).to_be_visible()
    cases = listed(page)
    choose(page, "Lead with", "relapse")
    page.reload()
    expect(page.locator(".ck-outcomes .ck-chosen")).to_contain_text("relapse")
    wait_for_pictures(page)
    assert listed(page) == cases and len(set(cases)) == 10
