"""One impossible record is left out and told, and one typed record is added to the rest."""

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.cohort.outliers import find_outliers
from casekin.reading.entering_records import with_own_records, with_records_of
from casekin.retrieval.asking import as_entered, ask
from tests.records.wards import features, frame, row, ward

OUTCOMES = [{"outcome": "died"}, {"outcome": "age"}, {}]


def acid_ward(count=60, seed=0):
    stays, records = ward(count, seed)
    rng = np.random.default_rng(seed)
    more = [
        (stay, hour, "pH", f"{rng.normal(7.38, 0.07):.2f}", "")
        for stay in stays["stay_id"]
        for hour in (2, 15, 30)
    ]
    return stays, pd.concat([records, pd.DataFrame(more, columns=records.columns)])


def with_record(records, stay, value, hours=(40,)):
    more = [(stay, hour, "pH", value, "") for hour in hours]
    return pd.concat([records, pd.DataFrame(more, columns=records.columns)])


@pytest.mark.parametrize(("seed", "options"), list(enumerate(OUTCOMES)))
def test_a_stored_record_that_cannot_be_right_changes_no_value_and_is_told(seed, options):
    stays, records = acid_ward(seed=seed)
    stay, value = stays["stay_id"][3], ["97", "0.74", "735"][seed]
    clean = casekin.read_cases(stays, records=records, at="48h", **options)
    cases = casekin.read_cases(
        stays, records=with_record(records, stay, value), at="48h", **options
    )
    pd.testing.assert_frame_equal(features(cases), features(clean))
    assert any(f'pH {value} (case "{stay}")' in warning for warning in cases.warnings)
    rows = np.arange(len(cases))
    matcher = casekin.fit(cases, "gower")._matcher
    assert f"pH {value}" in find_outliers(matcher, rows, 0.0 * rows, rows[:, None])[3]


@pytest.mark.parametrize(("seed", "options"), list(enumerate(OUTCOMES[:2])))
def test_one_impossible_record_costs_no_estimate_but_another_unit_does(seed, options):
    stays, records = acid_ward(seed=seed)
    retriever = casekin.fit(
        casekin.read_cases(stays, records=records, at="48h", **options), "gower"
    )
    stays, records = acid_ward(4, seed + 10)
    stay = stays["stay_id"][0]
    clean = retriever.answer_many(stays, records=records)
    for value in ("97", "0.74", "-3"):
        answers = retriever.answer_many(stays, records=with_record(records, stay, value))
        assert answers[0].estimate == clean[0].estimate is not None
        told = [f"pH {value}" in str(answer) for answer in answers]
        assert told == [True, False, False, False]
    wrong = with_record(records, stay, "74", hours=(35, 37, 40, 44))
    assert retriever.answer_many(stays, records=wrong)[0].estimate is None
    assert clean[0].what_if({"pH": 97}).estimate is None


@pytest.mark.parametrize(("seed", "options"), list(enumerate(OUTCOMES)))
def test_a_record_typed_for_a_stored_case_joins_her_others_and_she_stays_out(seed, options):
    stays, records = acid_ward(seed=seed)
    cases = casekin.read_cases(stays, records=records, at="48h", **options)
    matcher = casekin.fit(cases, "gower")._matcher
    for stay in stays["stay_id"][:4]:
        before = as_entered(cases, stay)
        typed = frame("time,name,value\n47,pH,7.05")
        patient = with_own_records(cases.schema, before, [], typed, "")
        whole = casekin.read_cases(
            stays, records=with_record(records, stay, "7.05", [47]), at="48h", **options
        )
        expected = {name: row(whole, stay).get(name) for name in matcher.encoding.names}
        assert {name: patient.values.get(name) for name in expected} == expected
        assert stay not in matcher.search(ask(matcher, patient), len(cases))[0].ids
        assert with_records_of(cases.schema, patient, before).values == before.values


def test_a_stored_case_whose_records_are_in_another_unit_is_asked_about():
    stays, records = acid_ward()
    records = with_record(records, stay := stays["stay_id"][5], "74", hours=(35, 37, 40, 44))
    cases = casekin.read_cases(stays, records=records, at="48h")
    assert any(f'"pH": most records of case "{stay}"' in warning for warning in cases.warnings)


def test_each_of_several_patients_is_told_only_what_concerns_them():
    stays, records = ward()
    retriever = casekin.fit(casekin.read_cases(stays, records=records, at="48h"), "gower")
    stays, records = ward(4, seed=5)
    ids = stays["stay_id"].tolist()
    records = records.astype({"hours": str}).replace({"stay_id": {ids[3]: "stranger"}})
    records.loc[records.query("stay_id == @ids[1]").index[0], "hours"] = "soon"
    stays["colour"] = ["blue", None, None, None]
    said = [str(answer) for answer in retriever.answer_many(stays, records=records)]
    for patient, words in ((0, '"colour"'), (1, "Left out 1 record with"), (3, '"stranger"')):
        assert [words in text for text in said] == [one == patient for one in range(4)]
