import json

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.cli.main import main
from casekin.project.adding import plan_addition
from casekin.project.erasing import Erasure
from casekin.project.files import open_file
from casekin.reading.further import read_further_cases
from casekin.tables.records import with_records
from tests.records.test_follow_up import VISITS, clinic
from tests.records.wards import features, frame, row, ward, ward_cases


def added(cases, table, records=None):
    source = with_records([] if table is None else table, records)
    return plan_addition(cases, read_further_cases(cases.schema, source))


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("own", "other")):
        stays, records = ward(seed=seed)
        stays.to_csv(f"{name}.csv", index=False)
        records.to_csv(f"{name}-records.csv", index=False)

    def command(line):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        assert not ended.value.code, capsys.readouterr().err
        return capsys.readouterr().out

    command(
        "fit own.csv --records own-records.csv --at 48h --outcome died --trees 20 --out p.casekin"
    )
    return command


def test_the_commands_take_records(run):
    asked = "--query other.csv --query-records other-records.csv --json"
    answers = json.loads(run(f"retrieve p.casekin {asked}"))["queries"]
    python = casekin.open_project("p.casekin").answer_many("other.csv", records="other-records.csv")
    assert answers == json.loads(json.dumps([answer.to_dict() for answer in python]))
    tested = "--test other.csv --test-records other-records.csv --no-baselines --json"
    assert json.loads(run(f"evaluate p.casekin {tested}"))["results"][0]["auc"] > 0.75


def test_records_are_added_and_erased_with_their_patient(run, tmp_path):
    frame("stay_id,hours,name,value\nS0-03,47.5,pulse,177.25\nS0-03,70,note,Quixotic").to_csv(
        "more.csv", index=False
    )
    assert "0 new, 1 updated, 0 duplicates, 2 new records" in run(
        "add p.casekin --records more.csv"
    )
    assert row(open_file(tmp_path / "p.casekin").state.cases, "S0-03")["pulse highest"] == 177.25
    assert "0 updated, 0 duplicates." in run("add p.casekin --records more.csv")

    def traces():
        records = open_file(tmp_path / "p.casekin").state.cases.attachments["records"]
        words = {term.word for term in records.terms}
        return ["S0-03" in records.keys, "Quixotic" in words, 177.25 in records.value]

    assert all(traces())
    run("erase p.casekin --case S0-03")
    assert not any(traces())
    assert b"Quixotic" not in (tmp_path / "p.casekin").read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_records_added_in_parts_give_what_they_give_together(seed):
    stays, records = ward()
    late = np.random.default_rng(seed).random(len(records)) < 0.3
    late |= records["stay_id"].isin(stays["stay_id"][30:]).to_numpy()
    cases = casekin.read_cases(stays[:30], records=records[~late], at="48h", outcome="died")
    addition = added(cases, stays[30:], records[late])
    assert (addition.new, addition.records) == (10, late.sum())
    expected = features(ward_cases())
    pd.testing.assert_frame_equal(features(addition.after)[expected.columns], expected)


def test_a_later_outcome_leaves_the_course_alone_and_a_corrected_value_replaces_the_old():
    cases = ward_cases()
    addition = added(cases, frame("stay_id,died\nS0-01,yes\nS0-02,no\nS0-03,yes\nS0-04,no"))
    assert set(addition.updates) <= {"died"}
    pd.testing.assert_frame_equal(features(addition.after), features(cases))
    after = added(cases, None, frame("stay_id,hours,name,value\nS0-01,20,pulse,55")).after
    assert (row(after, "S0-01")["pulse"], len(after.attachments["records"])) == (
        55, len(cases.attachments["records"]),
    )  # fmt: skip


def test_new_cases_with_no_records_are_blank_and_said_to_be():
    addition = added(ward_cases(), ward(2, seed=1)[0])
    assert set(row(addition.after, "S1-00")) == {"stay_id", "age", "died"}
    assert any("no records for 2 cases" in one.text for one in addition.warnings)


@pytest.mark.parametrize("ids", [True, False])
def test_an_added_visit_sees_the_stored_ones(ids):
    visits = clinic().iloc[:, int(not ids) :]
    options = VISITS | {"id": "row" if ids else ""}
    late = visits.groupby("patient").cumcount() == 3
    cases = casekin.read_cases(visits[~late], **options)
    after = added(cases, visits[late]).after
    whole = casekin.read_cases(pd.concat([visits[~late], visits[late]]), **options)
    pd.testing.assert_frame_equal(after.frame, whole.frame)
    assert not added(after, visits[late]).changes


def test_taken_cases_keep_their_own_records_only():
    cases = ward_cases()
    whole, some = (one.attachments["records"] for one in (cases, cases.take(np.array([7, 3]))))
    assert sorted(some.keys) == ["S0-03", "S0-07"]
    np.testing.assert_array_equal(some.value[some.span(0)], whole.value[whole.span(7)])


def test_a_diagnosis_that_only_the_erased_patient_had_goes_with_them():
    stays, records = ward()
    own = frame("stay_id,hours,name,value\nS0-03,1,Fabry disease,\nS0-03,47.9,rhythm,paced")
    cases = casekin.read_cases(stays, records=[records, own], at="48h", outcome="died")
    assert all(word in repr(cases.schema) for word in ("Fabry", "paced"))
    left = Erasure.of(cases, "S0-03").remaining
    assert not any(word in repr(left.schema) for word in ("Fabry", "paced"))
