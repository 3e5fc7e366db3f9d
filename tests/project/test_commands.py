import json

import pytest

from casekin.project.files import open_file
from tests.cohorts import clinic_frame

RECIPE = ("--outcome", "outcome", "--distance", "forest", "--trees", "30")


@pytest.fixture
def table(tmp_path):
    clinic_frame(40).to_csv(tmp_path / "cases.csv", index=False)
    return tmp_path / "cases.csv"


@pytest.fixture
def project(table, command):
    assert command("fit", table, *RECIPE, "--out", table.with_suffix(".casekin"))[0] == 0
    return table.with_suffix(".casekin")


@pytest.mark.parametrize("other", [(), ("--distance", "gower")])
def test_a_project_answers_as_its_table_does_and_is_not_changed(command, table, project, other):
    before, asked = open_file(project).about, ("--case", "C0003", "--json", *other)
    direct = json.loads(command("retrieve", table, *RECIPE, *asked)[1])
    assert json.loads(command("retrieve", project, *asked)[1])["queries"] == direct["queries"]
    assert open_file(project).about == before


def test_options_may_repeat_a_project_but_not_contradict_it(command, table, project):
    assert command("retrieve", project, *RECIPE, "--case", "C0003")[0] == 0
    status, _, message = command("retrieve", project, "--outcome", "smoker", "--case", "C0003")
    assert status == 2 and "saved with --outcome outcome" in message
    assert "casekin add" in command("retrieve", project, table, "--case", "C0003")[2]
    assert "There is no project" in command("add", project.with_stem("other"), table)[2]


def test_fitting_a_project_again_keeps_its_history_and_a_table_starts_anew(command, table, project):
    command("fit", project, "--seed", "2", "--out", project)
    command("fit", project, "--refresh", "0.5", "--out", project)
    history = json.loads(command("history", project, "--json")[1])["history"]
    assert [entry["action"] for entry in history] == ["refresh", "learn", "learn", "upload"]
    assert history[1]["details"] == {"distance": "forest", "trees": 30, "seed": 2}
    assert "replaced the project" in command("fit", table, "--out", project, "--replace")[2]
    assert len(open_file(project).entries()) == 2
