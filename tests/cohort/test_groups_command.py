import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from casekin.cli.main import main
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import learn
from tests.cohort.planted import planted_frame
from tests.cohorts import cases_of, clinic_frame


def run(folder, frame, *options):
    frame.to_csv(folder / "cases.csv", index=False)
    with pytest.raises(SystemExit) as ended:
        main(["groups", *map(str, [folder / "cases.csv", "--out", folder / "out.csv", *options])])
    return ended.value.code


@pytest.mark.parametrize(
    "options", [("--outcome", "outcome"), (), ("--distance", "forest-unsupervised")]
)
def test_three_planted_groups_are_recovered_with_the_defaults(tmp_path, options):
    frame, truth = planted_frame()
    if "outcome" in options:
        frame["outcome"] = np.array(["mild", "moderate", "severe"])[truth]
    assert run(tmp_path, frame, *options) == 0
    groups = pd.read_csv(tmp_path / "out.csv")
    assert list(groups) == ["id", "group"]
    assert groups["id"].tolist() == frame["case_id"].tolist()
    assert set(groups["group"]) == {1, 2, 3}
    assert adjusted_rand_score(truth, groups["group"]) >= 0.9


def test_the_graph_holds_each_cases_own_nearest_and_the_review_every_case(tmp_path, capsys):
    frame = clinic_frame(40)
    frame.loc[0, "case_id"] = "=1+<b>&"
    graph_file, review_file = tmp_path / "g.graphml", tmp_path / "review.csv"
    recipe = "--id", "case_id", "--outcome", "outcome", "--distance", "forest", "--trees", 40
    files = "--graph", graph_file, "-k", 3, "--review", review_file
    assert run(tmp_path, frame, *recipe, *files, "--groups", 4, "--method", "rules", "--json") == 0

    told = json.loads(capsys.readouterr().out)["groups"]
    groups = pd.read_csv(tmp_path / "out.csv")
    assert [group["cases"] for group in told] == groups["group"].value_counts().tolist()
    assert all(group["rule"] for group in told)
    assert groups["id"][0] == "'=1+<b>&"

    graph = nx.read_graphml(graph_file)
    matcher = learn(cases_of(frame), Recipe("forest", trees=40))
    for row, near in enumerate(matcher.search(matcher.stored(np.arange(40)), 3)):
        case = frame["case_id"][row]
        assert list(graph.successors(case)) == near.ids
        assert graph.nodes[case] == {"group": groups["group"][row], "outcome": frame.outcome[row]}
    review = pd.read_csv(review_file)
    assert sorted(review["id"]) == sorted(groups["id"])
    assert review["disagreement"].is_monotonic_decreasing


def test_impossible_requests_are_refused_and_write_nothing(tmp_path, capsys):
    frame = clinic_frame(12, outcome="none")
    assert run(tmp_path, frame, "--groups", 13) == 2
    assert "12 cases cannot form 13 groups" in capsys.readouterr().err
    assert run(tmp_path, frame, "--review", tmp_path / "out.csv") == 2
    assert run(tmp_path, frame, "--graph", tmp_path / "cases.csv") == 2
    assert [path.name for path in tmp_path.iterdir()] == ["cases.csv"]


def test_each_groups_risks_are_given_by_the_horizon(tmp_path, capsys):
    frame = clinic_frame(80, outcome="time")
    frame["status"] = frame["status"].replace("alive", "transplant")  # so nobody is lost
    options = "--time", "months", "--event", "status=died", "--competing", "transplant"
    assert run(tmp_path, frame, *options, "--distance", "gower", "--horizon", "2y", "--json") == 0
    told, labels = json.loads(capsys.readouterr().out), pd.read_csv(tmp_path / "out.csv")["group"]
    assert told["horizon"] == 24
    for key, status in (("risk", "died"), ("competing_risk", "transplant")):
        shares = ((frame["status"] == status) & (frame["months"] <= 24)).groupby(labels).mean()
        assert [group[key] for group in told["groups"]] == pytest.approx(shares.tolist())
