"""The conditions that describe a group also choose the cohort, and the cases that must match."""

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.answer.question import Question
from casekin.cases.conditions import meeting, parse_conditions
from casekin.reading.eligibility import kept_rows
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout
from tests.answer.test_group import command

OPTIONS = {"id": "id", "outcome": "died", "missing": "age=999", "ordered": "stage=I<II<III"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("cases") / "cases.csv"
    codes = ["250.1", "250.13", "250.01", "428.0", "401.9", "V58.67", "414.01", "486"]
    frame = pd.DataFrame({"id": [f"P{n}" for n in range(150)], "age": rng.integers(40, 90, 150)})
    frame.loc[:4, "age"] = 999
    frame["crp"] = rng.choice(["<5", "5", "7,5", "12", "40,25", "60", "81", "9", "11"], 150)
    frame["stage"] = rng.choice(["I", "II", "III"], 150)
    frame["diag_1"], frame["diag_2"] = rng.choice(codes, (2, 150))
    frame["died"] = rng.choice(["yes", "no"], 150)
    frame.to_csv(path, index=False, sep=";")
    return path


@pytest.mark.parametrize(
    "where",
    [["age>=70"], ["age>50", "age<=60"], ["crp<5"], ["stage>I"], ["stage!=II"], ["diag_1=250.1*"]],
)
def test_one_condition_chooses_the_same_cases_everywhere(path, where):
    whole = casekin.read_cases(path, **OPTIONS)
    wanted = whole.ids[meeting(whole, parse_conditions(whole.schema, where))[0]].tolist()
    assert 5 < len(wanted) < 120

    kept = casekin.read_cases(path, only=where, **OPTIONS)
    assert kept.ids.tolist() == wanted
    assert (
        kept_rows(kept.schema, read_tables([path], Layout())[0]).columns["id"].to_pylist() == wanted
    )

    answer = casekin.fit(whole, "gower").answer({"age": 45}, 150, must_match=",".join(where))
    assert whole.ids[answer.allowed].tolist() == wanted
    assert set(answer.neighbours.ids) <= set(wanted)
    assert Question.from_json(whole, answer.question.to_json()).rules == answer.question.rules


def test_must_match_takes_several_values_and_never_the_outcome(path):
    cases = casekin.read_cases(path, **OPTIONS)
    rules = Question.of(cases, 5, "stage=I,III,age:10", None).rules
    assert [rule.told(cases.schema) for rule in rules] == ["stage I or III", "age within 10"]
    with pytest.raises(casekin.CasekinError, match="not used for matching"):
        Question.of(cases, 5, "died=no", None)


def test_conditions_on_the_cohort_outlast_a_project_and_its_protocol(path, tmp_path, capsys):
    kept = casekin.read_cases(path, only=["age>=60", "stage>I"], **OPTIONS)
    project, protocol = tmp_path / "p.casekin", tmp_path / "p.toml"
    casekin.fit(kept, "gower").save(project)
    command(capsys, project, "--out", protocol, name="protocol")
    assert casekin.read_cases(path, protocol=protocol).ids.tolist() == kept.ids.tolist()
    more = "id;age;stage;died\nN1;59;II;no\nN2;61;II;no\nN3;70;I;no\n"
    (tmp_path / "more.csv").write_text(more)
    command(capsys, project, tmp_path / "more.csv", name="add")
    assert casekin.open_project(project).describe().to_dict()["cases"] == len(kept) + 1
