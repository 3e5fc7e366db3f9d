"""Headers of several rows, and rows that are not cases."""

import math

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekin import CasekinError
from casekin.reading.queries import read_patients
from casekin.tables.reading import read_tables
from casekin.tables.table import Layout
from tests.cases.typed import file, read, said, values

ROWS = [
    f"P{n},{40 + n},{70 + n},{5 + n / 10},{60 + n},{6 + n / 10},{'ab'[n % 2]}" for n in range(12)
]
BODY = "\n".join(ROWS) + "\n"
NAMES = "id,age,w0,a0,w1,a1,arm\n"
GROUPED = ["id", "age", "Before weight", "Before hba1c", "After weight", "After hba1c", "arm"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n", GROUPED),
        ("Trial 7\n\nid,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n", GROUPED),
        (",,Before,,After,,\nid,age,weight,hba1c,weight,hba1c,arm\n", GROUPED),
        ("id,age,Before,Before,After,After,arm\nid,age,weight,hba1c,weight,hba1c,arm\n", GROUPED),
        ("id,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n,years,kg,%,kg,%,\n", GROUPED),
        (
            "id,age,Weight,,,,arm\n,,0,6,12,24,\n",
            ["id", "age", "Weight 0", "Weight 6", "Weight 12", "Weight 24", "arm"],
        ),
        (
            "id,age,Eye,,,,arm\n,,Left,,Right,,\n,,near,far,near,far,\n",
            [
                "id",
                "age",
                "Eye Left near",
                "Eye Left far",
                "Eye Right near",
                "Eye Right far",
                "arm",
            ],
        ),
        ("Who,Who,Lab,Lab,Lab,Lab,Trial\n" + NAMES, None),
        ("Who,,Lab,,,,Trial\n" + NAMES, None),
        (NAMES + "Patient,Age at entry,Weight,HbA1c,Later weight,Later HbA1c,Group\n", None),
        (
            NAMES + "id,age,w0,a0,w1,hba1c,arm\n" + ",".join(f"CDE:{n}" for n in range(7)) + "\n",
            None,
        ),
    ],
)
def test_a_header_of_several_rows_names_every_column_and_is_no_case(header, names):
    cases = read(header + BODY)
    assert list(cases.frame) == (names or NAMES.strip().split(","))
    assert cases.frame.to_numpy().tolist() == read(NAMES + BODY).frame.to_numpy().tolist()


def test_a_query_may_have_the_cohorts_header_of_two_rows():
    header = "id,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n"
    patients = read_patients(read(header + BODY).schema, file(header + ROWS[0]))
    assert len(patients) == 1 and patients.patient(0).values["After weight"] == 60


def test_rows_of_units_and_normal_ranges_are_declared():
    text = NAMES + ',years,kg,%,10^9/L,%,\nNormal,,50-90,<5.7,>4,"4,5 – 6",\n' + BODY
    (table,) = read_tables(file(text), Layout())
    said = [table.declared[name] for name in ("w0", "a0", "w1", "a1")]
    assert [one.reference for one in said] == [(50, 90), (-math.inf, 5.7), (4, math.inf), (4.5, 6)]
    assert (len(table), said[2].unit) == (12, "10^9/L")


@pytest.mark.parametrize(
    "first",
    [
        "P99,unknown,refused,haemolysed,lost,clotted,a",
        "P99,old,heavy,high,light,low,",
        "P99,<18,<50,<5,>90,>7,a",
        "P99,,,,,,",
        "Max,41,70,5,60,6,a",
    ],
)
def test_an_odd_case_is_still_a_case_first_or_last(first):
    assert len(read(f"{NAMES}{first}\n{BODY}")) == len(read(f"{NAMES}{BODY}{first}\n")) == 13


def test_a_last_patient_called_max_stays():
    assert len(read("name,age,bp\nAnn,50,120\nBo,60,130\nCy,55,125\nMax,70,140\n")) == 4


OTHERS = [
    "Mean,45.5,75,5.5,65,6.5,",
    "Mean (SD),45 (3.6),75 (3),5.5 (0.4),65 ± 3,#DIV/0!,",
    "Std. dev.,3,3,0.3,3,0.3,-",
    "Mean ± SD,45 ± 3,75 ± 3,,,,6 a / 6 b",
    "Standardabweichung,3,3,0.3,3,0.3,",
    "Subtotal,,900,,,,",
    "Total controls,12,,,,,",
    "Min,40,70,5,60,6,",
    "n,12,12,12,12,12,12",
    "Controls,,,,,,",
    "Group 2,,,,,,",
    "Second cohort",
    ",,,,,,",
]


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(OTHERS)), max_size=5), st.booleans())
def test_summaries_and_headings_are_skipped_wherever_they_stand(others, numbered):
    clean = [row.removeprefix("P" * numbered) for row in ROWS]
    rows = list(clean)
    for place, row in sorted(others, reverse=True):
        rows.insert(place, row)
    cases = read(NAMES + "\n".join(rows) + "\n")
    expected = read(NAMES + "\n".join(clean) + "\n").frame
    pd.testing.assert_frame_equal(cases.frame.drop(columns="section", errors="ignore"), expected)
    assert ("Skipped" in said(cases)) == any(row.strip(",") for _, row in others)


def test_headings_between_the_cases_become_a_column_that_can_be_the_outcome():
    text = NAMES + "\n".join(["Controls,,,,,,", *ROWS[:5], "Patients,,,,,,", *ROWS[5:], ""])
    assert read(text).schema.by_name["section"].role == "shown"
    assert values(read(text, outcome="section"), "section") == ["Controls"] * 5 + ["Patients"] * 7
    assert len(read(text, all_rows=True)) == 14


@pytest.mark.parametrize(
    "text",
    [
        "Clinic\n\nDear colleague\n\nThank you for referring this patient to us.\n"
        "We will see her again in May.\n\nYours sincerely\n",
        "Dear Dr Ash,\nI saw Mr Birch, aged 54, in the clinic this morning.\n"
        "He is well, and his wound has healed without any trouble.\nRegards,\nC. Cedar\n",
        "History: chest pain for the last two days; no fever.\nPlan: admit and repeat the ECG.\n",
    ],
)
def test_a_letter_is_not_a_table(text):
    with pytest.raises(CasekinError, match="is not a table"):
        read(text, "letter.txt")


def test_a_table_with_sentences_in_or_above_it_is_a_table():
    sentence = "She was seen in the clinic and is well."
    assert len(read(f"{sentence}\n" * 20 + NAMES + BODY)) == 12
    (table,) = read_tables(file(f"id,note\nA,{sentence}\nB,{sentence}\n"), Layout())
    assert len(table) == 2


@pytest.mark.parametrize("first", ["P99,about 48,70,5,60,6,a\n", ",,,,,,\nP99,48,70,5,60,6,a\n"])
def test_the_first_case_is_not_taken_for_names_below_a_header_with_gaps(first):
    cases = read("id,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n" + first + BODY)
    assert (list(cases.frame), len(cases)) == (GROUPED, 13)


def test_summaries_are_skipped_where_the_ids_come_last():
    rows = [",".join(reversed(row.split(","))) for row in (NAMES.strip(), *ROWS, *OTHERS[:3:2])]
    assert len(read("\n".join(rows).replace("\n-,", "\n,") + "\n")) == 12


def turned(text):
    return "".join(",".join(reversed(line.split(","))) + "\n" for line in text.splitlines())


def remarked(text):
    first, *rest = text.splitlines()
    return "".join([f"{first},Remarks\n", *(f"{line},checked\n" for line in rest)])


@pytest.mark.parametrize("saved", [turned, remarked])
@pytest.mark.parametrize(
    "text",
    [
        NAMES
        + "\n".join(["Controls,,,,,,", *ROWS[:5], OTHERS[0], "Patients,,,,,,", *ROWS[5:], ""]),
        NAMES
        + "\n".join(["Controls,,,,,,", *ROWS[:5], "Patients,,,,,,", *ROWS[5:], ""])
        .replace("\nP", "\n")
        .replace("atients", "Cases"),
        "id,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n" + BODY,
        ",,Before,,After,,\nid,age,weight,hba1c,weight,hba1c,arm\n" + BODY,
        "id,age,Before,,After,,arm\n,,weight,hba1c,weight,hba1c,\n,years,kg,%,kg,%,\n" + BODY,
        NAMES + "Patient,Age,Weight,HbA1c,Later weight,Later HbA1c,Group\n" + BODY,
    ],
    ids=["sections", "numbered", "groups", "groups above", "units", "labels"],
)
def test_neither_the_order_of_columns_nor_one_of_remarks_changes_the_layout(saved, text):
    expected, found = read(text).frame, read(saved(text)).frame
    assert len(expected) == 12
    pd.testing.assert_frame_equal(found[list(expected)], expected)


@pytest.mark.parametrize("between", [",,,,,,", ",-,,,,,"])
def test_a_row_between_the_rows_of_a_header_names_nothing(between):
    cases = read(f"id,age,Before,,After,,arm\n{between}\n,,weight,hba1c,weight,hba1c,\n{BODY}")
    assert (list(cases.frame), len(cases)) == (GROUPED, 12)


@pytest.mark.parametrize(
    ("foot", "ids"),
    [
        (",546,906,66.6,786,78.6,\n", False),
        (",45.5,75.5,5.55,65.5,6.55,\n,3.6,3.6,0.36,3.6,0.36,\n", False),
        (",40,70,5,60,6,\n,51,81,6.1,71,7.1,\n", True),
        (",45.5,75.5,5.55,65.5,6.55,\n", True),
        ("Średnia,45.5,75.5,5.55,65.5,6.55,\nOdchylenie,3.6,3.6,0.36,3.6,0.36,\n", True),
    ],
)
def test_a_summary_with_no_label_is_known_by_its_arithmetic(foot, ids):
    lines = (NAMES + BODY + foot).splitlines(keepends=True)
    cases = read("".join(line if ids else line.partition(",")[2] for line in lines))
    assert len(cases) == 12 and "a total, a mean or the like" in said(cases)


def test_a_last_row_that_may_be_an_average_patient_is_kept_and_asked_about():
    text = "age,weight\n" + "".join(f"{40 + n},{70 + 2 * n}\n" for n in range(11))
    assert len(cases := read(text + "45,80\n")) == 12 and "Row 13 may be" in said(cases)
    assert "may be" not in said(read(text + "45,82\n"))


@pytest.mark.parametrize("stray", ["x,,,,,,,,", ",,,7,,,,,", ",,,,,,,,x"])
def test_a_stray_cell_far_below_the_table_is_no_case(stray):
    cases = read((NAMES + BODY).replace("\n", ",,\n") + ",,,,,,,,\n" * 100 + stray + "\n")
    assert cases.frame.shape == (12, 7) and "(row 114)" in said(cases)


def test_a_group_may_be_centred_over_its_names():
    cases = read(
        "id,,Before,,,After,\n,a,b,c,a,b,c\n" + BODY.replace("a\n", "1\n").replace("b\n", "2\n")
    )
    assert list(cases.frame)[1:] == [
        f"{when} {what}" for when in ("Before", "After") for what in "abc"
    ]


@pytest.mark.parametrize("first", [["Ann", "Bo", "Cy", "Di"], ["f", "m", "f", "m"]])
def test_a_heading_among_words_is_known_by_its_own(first):
    rows = [f"{word},{50 + n},{120 + n}\n" for n, word in enumerate(first)]
    text = "".join(["who,age,bp\nGroup A,,\n", *rows, "Ed,,\nControls,,\n", *rows])
    assert values(read(text), "section") == ["Group A"] * 5 + ["Controls"] * 4
