import inspect
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import casekin
from casekin import CasekinError, read_cases
from casekin.cases.display import flag, show
from casekin.cases.units import converted
from casekin.cli.case_options import CaseOptions
from casekin.reading.draft import Draft
from casekin.reading.further import read_further_cases
from casekin.reading.queries import read_patient, read_patients
from casekin.reading.scales import recognised
from tests.cases.typed import file, one_column, read, said, values

CLINIC = """id,bp,history,age
A,190/115,asthma,60
B,100/60,hypertension; diabetes,60
C,121/80,Diabetes; hypertension; gout,60
D,150/95 mmHg,diabetes; hypertension,40
E,not recorded,none,80
"""


def nearest(cases, patient):
    return list(casekin.fit(cases, distance="gower").answer(patient, k=4).neighbours.ids)


def ages(*cells, **options):
    return read("\n".join(["id;age", *(f"P{n};{cell}" for n, cell in enumerate(cells))]), **options)


def test_a_pressure_is_two_numbers_and_a_list_is_its_items():
    cases = read(CLINIC)
    assert values(cases, "bp diastolic") == [115, 60, 80, 95, None]
    assert [column.name for column in cases.schema.coded] == ["history"]
    assert nearest(cases, {"bp": "120/80"})[0] == "C"
    assert nearest(cases, {"history": "diabetes;hypertension", "age": 60})[0] == "B"


@pytest.mark.parametrize("row", range(5))
def test_a_row_is_derived_alike_as_a_patient_a_query_and_an_added_case(row):
    cases = read(CLINIC)
    names = [column.name for column in cases.schema.features]
    stored = cases.frame.loc[row, names].dropna().to_dict()
    header, *lines = CLINIC.splitlines()
    patient = read_patient(
        cases.schema, dict(zip(header.split(","), lines[row].split(","), strict=True))
    )
    assert {name: patient.values[name] for name in names if name in patient.values} == stored
    for reader in (read_patients, read_further_cases):
        frame = reader(cases.schema, file(f"{header}\n{lines[row]}\n")).frame
        assert frame.loc[0, names].dropna().to_dict() == stored


def test_what_a_derivation_cannot_use_is_said():
    warnings = read_patient(
        read(CLINIC).schema, {"bp": "80/120", "history": "gout; lupus"}
    ).warnings
    assert len(warnings) == 1 and "is not a pressure" in warnings[0].text


def test_a_derived_column_overwrites_nothing_and_can_be_removed():
    cases = read("id,bp,bp systolic\nA,120/80,1\nB,140/90,2\n")
    assert (values(cases, "bp systolic"), values(cases, "bp systolic (2)")) == ([1, 2], [120, 140])
    after = Draft.of_cases(cases).without_derived("bp diastolic").cases
    assert [column.name for column in after.schema.features] == ["bp", "bp systolic"]


def test_an_item_that_only_one_patient_had_goes_with_them():
    rest = read(CLINIC).take(np.array([0, 1, 3, 4])).without_unused_levels()
    assert "gout" not in repr(rest.schema) + rest.frame.to_csv()


@pytest.mark.parametrize(
    "cells",
    [
        ["3/12", "0/15", "10/22", "12/30"],
        ["20/40", "20/200", "20/20"],
        ["Carcinoma, NOS", "Adenoma, NOS", "Carcinoma", "Adenoma, villous"],
        ["Smith, John", "Jones, Mary", "John, Paul"],
    ],
)
def test_other_pairs_and_commas_are_left_whole(cells):
    assert not one_column(*cells).schema.derived


def test_ages_in_mixed_units_and_with_limits_are_years():
    cases = ages("4", "7", "8 months", "2y 6m", "90+", "90 or older", "26 wk")
    assert values(cases, "age") == pytest.approx([4, 7, 2 / 3, 2.5, 90, 90, 0.498], abs=1e-3)
    assert read_patient(cases.schema, {"age": "18m"}).values == {"age": 1.5}


def test_a_unit_of_time_in_a_name_gives_way_to_the_cells_own():
    cases = read("id,dose per day\nA,5 mg\nB,0.01 g\nC,20 mg\n")
    assert values(cases, "dose per day") == [5, 10, 20]


def test_a_few_cells_never_set_the_unit():
    cases = one_column("1.1", "0.9", "1.3", "88 µmol/L")
    assert (values(cases), cases.schema.by_name["x"].unit) == ([1.1, 0.9, 1.3, None], "")
    assert values(one_column("70", "80", "90", "154 lb", unit="x=kg"))[3] == pytest.approx(
        69.853, abs=1e-3
    )


@pytest.mark.parametrize(
    ("value", "unit", "to", "expected"),
    [
        (98.6, "°F", "°C", 37),
        (12, "g/dL", "g/l", 120),
        (1.75, "m", "cm", 175),
        (10, "kPa", "mm[Hg]", 75.006),
        (7500, "/µL", "x10^9/L", 7.5),
        (2, "µIU/mL", "mIU/L", 2),
        (88, "µmol/L", "mg/dL", None),
        (48, "mmol/mol", "%", None),
        (5, "mEq/L", "mmol/L", None),
        (7, "G/L", "mg/dL", None),
        (1, "9**9**9", "kg", None),
    ],
)
def test_a_unit_is_converted_only_where_arithmetic_is_enough(value, unit, to, expected):
    assert converted(value, unit, to) == pytest.approx(expected, abs=1e-3)


def test_a_patients_value_in_another_unit_is_never_a_bare_number():
    schema = read("id,weight_kg,creatinine (mg/dL),bili\nA,70,1,1\nB,80,2,2\n").schema
    fields = {"weight_kg": "154 lb", "creatinine (mg/dL)": "88 µmol/L", "bili": "17 µmol/L"}
    patient = read_patient(schema, fields)
    assert patient.values == {"weight_kg": pytest.approx(69.85, abs=0.01)}
    assert len(patient.warnings) == 3


SCALES = [
    "I|II|III|IV",
    "Stage 0|Stage IA|Stage IB|Stage IIA|stage III|Stage IV",
    "Tis|T1mi|pT1a|T1b|T2|T4d",
    "N0|N1|N2a",
    "G1|G2|G3",
    "NYHA I|NYHA II|NYHA IV",
    "none|Mild|moderate|Severe",
    "low risk|intermediate risk|high risk",
    "negative|trace|1+|2+",
    "<50|50-59|60-69|70+",
    "[0-10)|[10-20)|[90-100)",
]


@given(st.sampled_from(SCALES), st.randoms())
def test_a_known_scale_is_put_in_order_however_it_comes(scale, random):
    levels = scale.split("|")
    assert recognised("x", random.sample(levels, len(levels))) == tuple(levels)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("type", "I II III"),
        ("x", "M1 M2 M3"),
        ("x", "A B C"),
        ("x", "T1 N1 M0"),
        ("x", "1 2 3a"),
        ("x", "mild severe other"),
    ],
)
def test_other_levels_get_no_order(name, levels):
    assert recognised(name, levels.split()) == ()


def test_stages_are_near_by_their_order_unless_the_user_says_otherwise():
    text = "id,stage,age\nA,I,60\nB,II,60\nC,III,60\nD,IV,10\nE,IV,99\nF,Stage X,20\n"
    found = nearest(read(text), {"stage": "IV", "age": 60})
    assert [case for case in found if case in "ABC"][:2] == ["C", "B"]
    assert values(read(text), "stage")[-1] is None
    assert not read(text, categorical="stage").schema.by_name["stage"].ordered


def test_an_order_can_be_given():
    def order(cases):
        return cases.schema.by_name["x"].ordered and cases.schema.by_name["x"].categories

    cells = ["some", "<1", "lots"]
    assert order(one_column(*cells, ordered="x=<1<some<Lots")) == ("<1", "some", "lots")
    assert order(one_column("10", "2", "-1", ordered="x")) == ("-1", "2", "10")
    frame = pd.DataFrame({"x": pd.Categorical(cells, ["lots", "some", "<1"], ordered=True)})
    assert order(read_cases(frame)) == ("lots", "some", "<1")
    for incomplete in ("x", "x=some<lots"):
        with pytest.raises(CasekinError, match="does not say where"):
            one_column("some", "few", "lots", ordered=incomplete)


def test_an_added_stage_takes_its_place_in_the_order():
    schema = one_column("I", "II", "IV").schema
    more = read_further_cases(schema, file("id,x,age\nN,III,50\nO,odd,50\n"))
    assert more.schema.by_name["x"].categories == ("I", "II", "III", "IV")
    assert values(more) == ["III", None]


def test_words_for_a_blank_are_no_category_but_a_sign_is():
    assert values(one_column("yes", "Not available", "--", "[Unknown]", "no")) == [
        "yes",
        None,
        None,
        None,
        "no",
    ]
    assert values(one_column("--", "-", "+", "++"))[0] == "--"
    assert read_patient(one_column("yes", "no").schema, {"x": "unknown"}).values == {}


@pytest.mark.parametrize(
    ("cells", "options", "question"),
    [
        (["yes", "no", "999"] * 3, {}, "was read as not recorded"),
        (["0", "1", "999"] * 3, {"outcome": "x"}, "was read as not recorded"),
        (["0", "0", "1", "0", *range(44200, 44212)], {"outcome": "x"}, "a spreadsheet's dates"),
        ([*np.arange(2, 14, 0.5), 4800], {}, '4800 (case "P24") is far beyond'),
        ([*range(150, 190), 1.7], {}, '1.7 (case "P40") is far beyond'),
    ],
)
def test_a_value_that_is_not_what_it_seems_is_asked_about(cells, options, question):
    assert question in said(one_column(*cells, **options))


def test_an_age_of_300_is_asked_about_and_skewed_results_seldom_are():
    assert "300" in said(ages(45, 52, 300, 61, 70))
    skewed = pd.DataFrame(np.random.default_rng(0).lognormal(0, 1.2, (300, 100))).add_prefix("lab")
    assert said(read_cases(skewed)).count("far beyond") <= 3


def test_a_point_among_other_columns_commas_is_asked_about_for_its_column():
    text = "id;sg;crp;platelets\nA;1.010;0,5;250.000\nB;1.025;1,5;98.500\n"
    assert '"1.010" was read as 1010, but could be 1.01' in said(read(text))
    cases = read(text, decimal="sg=point")
    assert (values(cases, "sg"), values(cases, "platelets")) == ([1.01, 1.025], [250000, 98500])


def test_labels_and_ranges_change_no_value_and_are_understood_in_a_patient():
    text = "id,c3,sex,Na (135-145 mmol/L),pain (0-10)\nA,50,1,130,1\nB,60,0,140,2\n"
    cases = read(text, label="c3=age", levels="sex=0:female,1:male", reference={"c3": (None, 55)})
    columns = cases.schema.by_name
    assert cases.fingerprint == read(text).fingerprint
    assert (columns["c3"].title, show(columns["sex"], 1.0)) == ("age", "male")
    flags = [flag(columns[name], 130) for name in list(columns)[1:]]
    assert flags == ["high", "", "low", ""]
    assert read_patient(cases.schema, {"Age": 55, "sex": "Male"}).values == {"c3": 55, "sex": 1}
    for wrong in (
        {"label": "c3=sex"},
        {"levels": "sex=0:1"},
        {"levels": "sex=0:a,1:A"},
        {"reference": "c3=9-1"},
    ):
        with pytest.raises(CasekinError):
            read(text, **wrong)


def test_only_some_rows_are_kept_and_counted_in_the_cohort_and_in_added_cases():
    text = "site,arm,age\nNorth,1,50\nsouth,1,60\nWest,1,70\nnorth,2,80\nSouth,1.0,90\n"
    cases = read(text, only=["site=North,South", "arm=1"])
    assert (values(cases, "age"), list(cases.ids)) == ([50, 60, 90], ["1", "2", "5"])
    assert "Kept 3 of 5 rows" in said(cases)
    assert len(read_further_cases(cases.schema, file(text))) == 3
    assert Draft.of_cases(cases).choosing().cases.schema.only == cases.schema.only
    with pytest.raises(CasekinError, match='no row has "East"'):
        read(text, only="site=North,East")


def test_python_has_every_option_documented_and_gives_the_leak_warning():
    arguments = list(inspect.signature(read_cases).parameters)
    assert {field.name for field in fields(CaseOptions)} == set(arguments) - {"source"}
    assert all(f"{name}: " in read_cases.__doc__ for name in arguments)
    frame = pd.DataFrame({"y": ["ill", "well"] * 40, "copy": [1, 0] * 40, "age": range(80)})
    assert '"copy"' in said(read_cases(frame, outcome="y"))
