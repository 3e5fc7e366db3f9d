import datetime as dt

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin import CasekinError, read_cases
from casekin.cases.values import parse_date, parse_number
from tests.cases.typed import one_column, read, said, values


def test_a_decimal_comma_under_semicolons_is_a_number():
    assert values(read("id;bili\nA;1,4\n"), "bili") == [1.4]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,4", "12", "0,25"], [1.4, 12, 0.25]),
        (["1.234,5", "2.000", "3,5"], [1234.5, 2000, 3.5]),
        (["1,234.5", "2,000", "3.5"], [1234.5, 2000, 3.5]),
        (["1 234,5", "12\u202f000", "1'500"], [1234.5, 12000, 1500]),
        (["1.4", "1,5", "2"], [1.4, 1.5, 2]),
        (["−1.5", "+2", "１２", "1e-3", ".5"], [-1.5, 2, 12, 0.001, 0.5]),
        (["?", "NA", "n/a", ".", "-", "not done", "#DIV/0!", "7"], [None] * 7 + [7]),
    ],
)
def test_numbers_are_read_however_they_are_written(cells, expected):
    assert values(one_column(*cells)) == expected


@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_written_with_any_marks_reads_back(number, marks):
    text = f"{number:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text).value(marks[1]) == round(number, 2)


def test_a_mark_that_could_be_either_is_asked_about_and_can_be_settled():
    assert "could be 1.25" in said(one_column("1,250", "950"))
    assert values(one_column("1,250", "950")) == [1250, 950]
    assert values(one_column("1,250", "950", decimal="comma")) == [1.25, 950]


def test_an_answer_about_one_column_leaves_a_column_that_is_not_in_doubt():
    cases = read("id;ratio;minutes\nA;3,599;1,020\nB;6,5;720\n", decimal="point")
    assert (values(cases, "ratio"), values(cases, "minutes")) == ([3.599, 6.5], [1020, 720])


def test_other_columns_show_what_a_point_means():
    cases = read("id;bili;platelets\nA;1,4;250.000\nB;0,9;98.500\n")
    assert values(cases, "platelets") == [250000, 98500]


@pytest.mark.parametrize(("unit", "gap"), [("%", ""), ("mg/dL", " "), ("kg", ""), ("°C", " ")])
def test_a_unit_in_the_cells_becomes_the_columns(unit, gap):
    cases = one_column(f"45{gap}{unit}", f"7.5{gap}{unit}", "12")
    assert values(cases) == [45, 7.5, 12]
    assert cases.schema.by_name["x"].unit == unit


def test_spellings_of_a_unit_of_time_are_one_unit():
    assert values(one_column("1 year", "45 years", "3 yrs")) == [1, 45, 3]


def test_a_value_in_another_unit_is_never_taken_as_it_stands():
    cases = one_column("1.1 mg/dL", "0.9 mg/dL", "1.3 mg/dL", "1.0 mg/dL", "88 µmol/L")
    assert values(cases)[-1] is None
    assert "is not in mg/dL and can't be converted" in said(cases)


def test_one_limit_leaves_a_number_with_that_cell_marked():
    cases = one_column("1.2", "<0.3", "0.8")
    assert values(cases) == [1.2, 0.3, 0.8]
    assert cases.marks == {"x": {"P1": "<0.3"}}


def test_a_stray_cell_is_named_by_row_and_kept_as_a_mark():
    cases = one_column("1.2", "0.8", "1,4,2", "2.2", "3.1")
    assert values(cases)[2] is None
    assert '"x": "1,4,2" in row 4 of cases.csv is not a number' in said(cases)
    assert cases.marks["x"] == {"P2": "1,4,2"}


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "7"],
        ["1", "2", "3a", "3", "4"],
        ["<30", ">30", "NO"],
        ["<=20", "20-50", ">50"],
        ["250.0", "250", "250.01", "V57", "E909", "V45"],
        ["AA", "Aa", "aa"],
        ["+", "-", "++"],
        ["12345678901234567", "12345678901234568"],
    ],
)
def test_codes_stay_exactly_as_typed(cells):
    assert values(one_column(*cells)) == cells


def test_none_is_a_category_and_a_blank_is_a_gap():
    assert values(one_column("None", "Mild", "")) == ["None", "Mild", None]


def test_spellings_of_a_category_are_one_unless_kept_as_typed():
    cells = ["Male", "male", "MALE ", "male", "female", "NA"]
    assert values(one_column(*cells)) == ["male"] * 4 + ["female", None]
    assert '"MALE", "Male" was read as "male"' in said(one_column(*cells))
    assert values(one_column(*cells, as_typed="x")) == [cell.strip() for cell in cells]


def test_a_missing_code_is_blank_only_when_asked():
    assert values(one_column("999", "5.5", "999.0")) == [999, 5.5, 999]
    assert values(one_column("999", "5.5", "999.0", missing="x=999")) == [None, 5.5, None]


def test_one_date_settles_the_order_of_its_column():
    assert values(one_column("04.03.2021", "19.03.2021")) == ["2021-03-04", "2021-03-19"]
    assert values(one_column("3/4/2021", "3/19/2021")) == ["2021-03-04", "2021-03-19"]


def test_dates_in_either_order_are_asked_about_and_not_guessed():
    cases = one_column("04/03/2021", "05/06/2021")
    assert values(cases) == ["04/03/2021", "05/06/2021"]
    assert "day first or month first?" in said(cases)
    assert values(one_column("04/03/2021", "05/06/2021", dates="month-first"))[0] == "2021-04-03"


@given(
    st.dates(dt.date(1910, 1, 1), dt.date(2025, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%d%b%Y", "%Y%m%d"]
    ),
)
def test_a_date_in_any_usual_spelling_reads_back(date, spelling):
    assert parse_date(date.strftime(spelling)).value("day-first").date() == date


def test_two_dates_make_an_age_and_a_follow_up_time():
    cases = read(
        "id,born,seen,last,status\nA,1960-01-01,2020-01-01,31.01.2020,dead\n"
        "B,1980-01-01,2020-01-01,43891,alive\n",
        years={"age": ("born", "seen")},
        days={"followed": ("seen", "last")},
        time="followed",
        event="status=dead",
    )
    assert values(cases, "age") == [60, 40]
    assert cases.target.values.tolist() == [30, 60]
    assert [column.name for column in cases.schema.features] == ["age"]


def test_a_span_is_refused_until_the_order_of_its_dates_is_known():
    with pytest.raises(CasekinError, match="--dates"):
        read("a,b,x\n01/02/2020,03/04/2020,1\n", days={"stay": ("a", "b")})


def test_a_dataframe_gives_the_cases_that_its_csv_gives():
    frame = pd.DataFrame(
        {
            "id": [7, 8, 9],
            "dead": [1.0, 0.0, None],
            "count": pd.array([1, None, 3], "Int64"),
            "smoker": [True, False, True],
            "stage": pd.Categorical(["II", None, "I"]),
            "seen": pd.to_datetime(["2021-03-04 10:00", None, "2021-03-05 23:30"]).tz_localize(
                "CET"
            ),
        }
    )
    cases = read_cases(frame, outcome="dead")
    assert cases.target.classes == ("0", "1")
    assert list(cases.ids) == ["7", "8", "9"]
    text = frame.to_csv(index=False, float_format="%g")
    pd.testing.assert_frame_equal(cases.frame, read(text, outcome="dead").frame)
