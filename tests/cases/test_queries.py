import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import casekin
from casekin import CasekinError
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient, read_patients
from tests.cases.typed import file, read, values

COHORT = read(
    "id;class;sex;code;count;bili;born;seen\n"
    "A;1;male;01;1.250,5;1,4 mg/dL;19.03.1960;01.02.2020\n"
    "B;0;female;02;999;0,8 mg/dL;04.03.1970;25.02.2020\n",
    outcome="class",
    missing="count=999",
    years={"age": ("born", "seen")},
)
SCHEMA = COHORT.schema
NAMES = ["sex", "code", "count", "bili", "born", "seen"]


def test_a_query_is_read_with_the_cohorts_choices():
    fields = dict(
        zip(NAMES, ["MALE ", "01", "2.500", "1,2", "04.03.1980", "04.03.2020"], strict=True)
    )
    assert read_patient(SCHEMA, fields).values == {
        "sex": "male",
        "code": "01",
        "count": 2500,
        "bili": 1.2,
        "born": pd.Timestamp("1980-03-04"),
        "seen": pd.Timestamp("2020-03-04"),
        "age": 40,
    }


def test_numbers_that_are_not_text_need_no_reading():
    fields = {"count": pd.Series([2.125]).iloc[0], "bili": 1.125, "class": 1.0}
    assert read_patient(SCHEMA, fields).values == {"count": 2.125, "bili": 1.125, "class": "1"}


def test_blanks_and_missing_codes_are_left_out_without_a_word():
    patient = read_patient(SCHEMA, {"sex": None, "count": 999, "bili": float("nan"), "code": "?"})
    assert (patient.values, patient.warnings) == ({}, ())


@pytest.mark.parametrize(
    ("fields", "warning"),
    [
        ({"bili": "high"}, "is not a number"),
        ({"bili": float("inf")}, "is not a number"),
        ({"bili": "24 µmol/L"}, "is not in mg/dL"),
        ({"billi": 1}, 'no such column: "billi"'),
    ],
)
def test_what_cannot_be_used_is_left_out_with_a_warning(fields, warning):
    patient = read_patient(SCHEMA, fields)
    assert patient.values == {}
    assert warning in patient.warnings[0].text


def test_an_unknown_category_stays_as_text_and_the_id_names_the_patient():
    patient = read_patient(SCHEMA, {"Sex": "other", "id": "N7"})
    assert (patient.id, patient.values["sex"], patient.warnings) == ("N7", "other", ())


CELLS = ["", "?", "male", "F", "01", "2", "2.500", "1,5", "<3", "3 kg", "999", "04.03.2001", "x y"]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=6, max_size=6), min_size=1, max_size=4))
def test_a_batch_is_read_as_each_of_its_patients_would_be(rows):
    patients = read_patients(SCHEMA, pd.DataFrame(rows, columns=NAMES))
    for row, cells in enumerate(rows):
        alone = read_patient(SCHEMA, dict(zip(NAMES, cells, strict=True)))
        assert patients.patient(row).values == alone.values
        assert patients.warnings[row] == alone.warnings


@pytest.mark.parametrize(
    "text",
    [
        "bili,sex\n1.2,male\n",
        "New referrals\n\nSEX;Bili\nMale;1,2\n",
        "field\tN1\nsex\tmale\nbili\t1,2\n",
        "N1\t\tmale\t\t\t1,2\t\t\n",
        '{"sex": "male", "bili": 1.2}',
    ],
)
def test_a_query_file_may_be_laid_out_in_any_usual_way(text):
    patients = read_patients(SCHEMA, file(text))
    assert patients.frame[["sex", "bili"]].to_numpy().tolist() == [["male", 1.2]]
    assert patients.frame.dtypes.equals(COHORT.frame.dtypes)


def test_a_pasted_row_of_words_is_not_taken_for_names():
    cases = read("sex,smoker\nmale,yes\nfemale,no\n")
    patient = read_patients(cases.schema, file("female,yes")).patient(0)
    assert patient.values == {"sex": "female", "smoker": "yes"}


@pytest.mark.parametrize("text", ["height,weight\n170,70\n", "1,2,3\n"])
def test_a_file_with_nothing_to_match_on_is_refused(text):
    with pytest.raises(CasekinError, match="row of names"):
        read_patients(SCHEMA, file(text))


def test_further_cases_keep_the_cohorts_classes():
    more = read_further_cases(SCHEMA, file("id;class;bili\nC;0;<0,3\nD;1.0;2\n"))
    assert more.target.classes == ("0", "1")
    assert values(more, "class") == ["0", "1"]
    assert (more.has_ids, more.marks) == (True, {"bili": {"C": "<0,3"}})
    assert not read_further_cases(SCHEMA, file("class;bili\n1;2\n")).has_ids


@pytest.mark.parametrize(
    ("stored", "typed", "read"),
    [
        (("f", "m"), "female", "f"),
        (("F", "M"), "Man", "M"),
        (("Female", "Male", "Unknown"), "f", "Female"),
        (("N", "Y"), "yes", "Y"),
        (("negative", "positive"), "pos", "positive"),
        (("m", "s"), "male", "male"),
    ],
)
def test_a_category_is_known_by_its_letter_or_its_word(stored, typed, read):
    frame = pd.DataFrame({"age": range(40, 70), "group": (stored * 15)[:30]})
    schema = casekin.read_cases(frame).schema
    assert read_patient(schema, {"group": typed}).values == {"group": read}
    assert read_patients(schema, pd.DataFrame({"group": [typed]})).frame["group"][0] == read
