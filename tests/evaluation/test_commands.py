import json

import pytest

from tests.cohorts import clinic_frame


@pytest.fixture
def table(tmp_path):
    clinic_frame(60, views=True).to_csv(tmp_path / "cases.csv", index=False)
    return tmp_path / "cases.csv", "--outcome", "outcome"


def test_evaluate_gives_one_row_for_each_name_and_the_rest_as_baselines(run, table):
    options = "--distance", "model-linear,gower", "--trees", 5, "--cv", "2x2", "--by", "smoker"
    whole = json.loads(run("evaluate", *table, *options, "--by-view", "--json"))
    assert [row["distance"] for row in whole["results"]] == ["model-linear", "gower"]
    assert [row["distance"] for row in whole["baselines"]] == [
        "model-forest",
        "model-boost",
        "largest-class",
    ]
    assert [row["variant"] for row in whole["views"]] == ["view:clinic", "view:lab", "concatenated"]
    assert [row["group"] for row in whole["subgroups"]] == ["no", "yes"] * 2
    assert {len(test["p"]) for test in whole["mcnemar"]} == {2}
    assert run("evaluate", *table, *options).startswith(whole["verdict"])


def test_a_project_is_tested_with_its_own_recipe(run, table, tmp_path):
    recipe, options = ("--distance", "euclidean", "--select", 1), ("--no-baselines", "--json")
    run("fit", *table, *recipe, "--out", tmp_path / "p.casekin")
    assert run("evaluate", tmp_path / "p.casekin", *options) == run(
        "evaluate", *table, *recipe, *options
    )


def test_study_prints_its_points_and_saves_its_plot(run, table, tmp_path):
    options = "--distance", "gower", "--cv", "2x1", "--out", tmp_path / "plot.html", "--json"
    whole = json.loads(run("study", "label-noise", *table, *options))
    assert [point["at"] for point in whole["points"]] == [0, 0.1, 0.2, 0.3]
    assert '"showSendToCloud": false' in (tmp_path / "plot.html").read_text(encoding="utf-8")
    assert "metricity" in run("study", "weather", *table, status=2)


def test_compare_ranks_saved_scores_and_names_a_file_that_holds_none(run, table, tmp_path):
    files = [tmp_path / f"{seed}.json" for seed in range(2)]
    for seed, file in enumerate(files):
        options = "--distance", "gower,model-linear", "--no-baselines", "--seed", seed, "--json"
        file.write_text(run("evaluate", *table, *options, "-k", 7))
    whole = json.loads(
        run("compare", *files, "--metric", "brier", "--out", tmp_path / "cd.html", "--json")
    )
    assert whole["mean_ranks"] == {"model-linear": 1, "gower": 2}
    assert "Critical difference" in (tmp_path / "cd.html").read_text(encoding="utf-8")
    assert "cases.csv holds no scores" in run("compare", files[0], table[0], status=2)
    assert "each cohort once" in run("compare", files[0], files[0], status=2)
    assert "absent.json" in run("compare", files[0], tmp_path / "absent.json", status=2)
