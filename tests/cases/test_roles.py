import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin import CasekinError, read_cases
from casekin.cases.profile import outcome_read_back, overview, profiles
from casekin.examples.catalogue import EXAMPLES
from tests.cases.typed import one_column, read, said, values

FOLLOWED = "id,months,status,age\nA,2,1,50\nB,4,2,60\nC,6,0,70\nD,8,2.0,80\nE,9,,90\n"


def roles(cases):
    return {column.name: column.role for column in cases.schema.columns}


def test_ids_are_text_exactly_as_typed():
    cases = read("age,Patient ID\n50,007\n60,7\n70,1e3\n80,NA\n")
    assert list(cases.ids) == ["007", "7", "1e3", "NA"]


def test_without_an_id_the_rows_are_numbered():
    cases = read("age,weight\n50,71\n60,72\n70,73\n")
    assert (list(cases.ids), cases.has_ids) == (["1", "2", "3"], False)


def test_no_kind_of_id_is_matched_on_but_a_measurement_with_such_a_name_is():
    rows = [f"C{n},{n // 2},{900 + n},{n % 2},{n / 7}" for n in range(12)]
    cases = read("\n".join(["case_id,patient_id,study no,case,glcm_Id", *rows]))
    assert list(roles(cases).values()) == ["id", "patient", "shown", "feature", "feature"]
    assert cases.patients.max() == 5


def test_a_dataframes_named_index_is_its_id():
    frame = pd.DataFrame({"age": [50, 60]}, pd.Index(["a", "b"], name="case_id"))
    assert list(read_cases(frame).ids) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("id,age\n", {}, "has no cases"),
        ("id,y,age\nA,ill,1\nB,ill,2\n", {"outcome": "y"}, 'only one class, "ill".*add cases'),
        ("id,y,age\nA,,1\nB,,2\n", {"outcome": "y"}, "blank for every case"),
        ("id,age\nA,1\nB,2\nA,3\n", {}, 'rows 2 and 4: duplicate id "A".*--patient'),
        ("id,age\nA,1\n,2\nC,3\n", {"id": "id"}, "row 3: the id .* is blank"),
        ("id,y,site\nA,ill,x\nB,well,x\n", {"outcome": "y"}, "no usable feature.*Add columns"),
        ("id,status,age\nA,1,2\n", {"outcome": "satus"}, 'Did you mean "status"'),
        (FOLLOWED, {"time": "months"}, "needs both"),
        (FOLLOWED, {"time": "months", "event": "status"}, "which value is the event"),
        (FOLLOWED, {"time": "months", "event": "status=3"}, 'one of "0", "1", "2"'),
        (
            FOLLOWED.replace("A,2", "A,-2"),
            {"time": "months", "event": "status=2"},
            "row 2.*negative",
        ),
    ],
)
def test_a_refusal_names_the_cause_and_the_remedy(text, options, message):
    with pytest.raises(CasekinError, match=message):
        read(text, **options)


def test_rows_with_no_outcome_are_kept_and_counted():
    cases = one_column("ill", "", "well", outcome="x")
    assert cases.target.known.tolist() == [True, False, True]
    assert cases.row_of("P1") == 1
    assert "No outcome is recorded for 1 case of 3" in said(cases)


def test_a_few_codes_are_classes_and_many_numbers_are_a_number():
    codes = ["0", "1", "2"] * 3
    assert one_column(*codes, "unknown", outcome="x").target.classes == ("0", "1", "2")
    assert one_column(*codes, outcome="x", numeric="x").target.kind == "number"
    assert one_column(*range(30), outcome="x").target.kind == "number"


@pytest.mark.parametrize("event", ["status=2", ("status", 2), ("Status", 2.0)])
def test_the_event_is_read_back_as_counts(event):
    cases = read(FOLLOWED, time="months", event=event)
    assert cases.target.events.tolist() == [False, True, False, True, False]
    assert outcome_read_back(cases) == (
        '2 events (status = 2) in 4 cases. The other 2 count as followed up without it: 1 is "0", '
        '1 is "1". Follow-up runs from 2 months to 8 months. '
        "No outcome is recorded for 1."
    )


def test_odd_names_are_kept_and_repeated_ones_numbered():
    cases = read("id,<b>x</b>,![](x.png), age ,age\nA,1,2,3,4\nB,2,3,4,5\n")
    assert list(cases.frame) == ["id", "<b>x</b>", "![](x.png)", "age", "age (2)"]


def test_views_come_from_names_or_from_grouping():
    text = "id,mri:a,mri:b,g1,g2,time (h:min)\nA,1,2,3,4,5\nB,2,3,4,5,6\n"
    cases = read(text, views={"genes": "g*"})
    assert [c.view for c in cases.schema.features] == ["mri", "mri", "genes", "genes", ""]


def test_free_text_is_shown_unless_it_is_asked_for():
    remarks = [f"seen by doctor {chr(97 + n)}" for n in range(25)]
    assert roles(one_column(*remarks))["x"] == "shown"
    assert roles(one_column(*remarks, match="x"))["x"] == "feature"


@given(st.permutations(range(6)), st.permutations(range(4)))
def test_the_order_of_rows_and_columns_changes_nothing(rows, columns):
    frame = pd.DataFrame(
        {
            "id": list("ABCDEF"),
            "sex": ["Male", "male", "F", "f", "?", "F"],
            "bili": ["1,4", "<0,3", "2", "1,250", "", "3 mg"],
            "class": ["1", "0", "1.0", "0", "1", ""],
        }
    )
    shuffled = read_cases(frame.iloc[rows, columns], outcome="class")
    assert shuffled.fingerprint == read_cases(frame, outcome="class").fingerprint


def test_a_profile_counts_gaps_and_bars():
    cases = one_column("0", "", "12", "1", "11.5")
    (profile,) = profiles(cases, [cases.schema.by_name["x"]])
    assert (profile.missing, profile.values) == (1, "0 to 12")
    assert profile.bars == [1, 1] + [0] * 9 + [2]
    assert overview(cases) == "5 cases · 2 features · 10% of their values blank"


def test_there_is_an_example_of_each_outcome():
    loaded = {name: example.load() for name, example in EXAMPLES.items()}
    assert {cases.target.kind for cases in loaded.values()} == {"class", "number", "time"}
    assert loaded["breast-cancer"].schema.views == ("error", "mean", "worst")
    assert "synthetic" in loaded["clinic"].name and "synthetic" in loaded["survival"].name
    assert None in values(loaded["clinic"], "smoking")
