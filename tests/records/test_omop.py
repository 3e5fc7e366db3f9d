import zipfile

import pytest

from casekin import CasekinError, read_cases
from casekin.reading.queries import read_patients
from tests.records.wards import frame, row, said

TABLES = {
    "person": """
        person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth
        1,8507,1950,1,1
        2,8532,1960,,
        3,8532,1970,1,1
        4,8507,1940,1,1
        5,8507,1940,1,1
    """,
    "concept": """
        concept_id,concept_name,concept_code
        10,Body weight,29463-7
        20,"Stroke, ischaemic",422504002
        30,kilogram,kg
        31,pound,[lb_av]
    """,
    "measurement": """
        person_id,measurement_concept_id,measurement_date,value_as_number,unit_concept_id
        1,10,2019-01-01,80,30
        1,10,2019-06-01,70,30
        1,10,2020-06-01,50,30
        2,10,2019-06-01,100,31
    """,
    "condition_occurrence": """
        person_id,condition_concept_id,condition_start_date,condition_source_value
        1,20,2020-01-31,
        2,0,2019-01-01,local gout
        2,99,2019-01-01,
        4,20,2019-01-01,
    """,
    "drug_exposure": "person_id,drug_concept_id,drug_exposure_start_date",
    "death": "person_id,death_date\n3,2020-01-11\n5,2019-05-05",
    "observation_period": "person_id,observation_period_end_date\n"
    + "".join(f"{person},2020-12-31\n" for person in range(1, 6)),
}
WEIGHT = "measurement:Body weight"


def written(folder, kind="csv"):
    for name, text in TABLES.items():
        table = frame(text)
        if kind == "parquet":
            numbers = [c for c in table if c.endswith(("_id", "number", "birth"))]
            table = table.replace("", None).astype(dict.fromkeys(numbers, float))
            table.to_parquet(folder / f"{name}.parquet")
        else:
            table.rename(columns=str.upper).to_csv(folder / f"{name.upper()}.csv", index=False)
    (folder / "observation.csv").touch()
    return folder


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("packed", ["folder", "zip", "files"])
def test_an_export_gives_cases_at_an_index_date_with_an_outcome(tmp_path, kind, packed):
    source = written(tmp_path, kind)
    files = sorted(tmp_path.iterdir())
    if packed == "zip":
        with zipfile.ZipFile(source := tmp_path / "cdm.zip", "w") as archive:
            for path in files:
                archive.write(path, f"cdm/{path.name}")
    source = files if packed == "files" else source
    cases = read_cases(source, at="2020-01-01", event_codes="422504002")
    one, two = row(cases, "1"), row(cases, "2")
    assert (one["gender"], one["age"], one[WEIGHT], one[f"{WEIGHT} trend"]) == ("male", 70, 70, -10)
    assert (two["age"], two[WEIGHT]) == (59.5, pytest.approx(45.36, abs=0.01))
    assert (two["condition:local gout"], two["condition:concept 99"]) == ("yes", "yes")
    assert cases.target.values.tolist() == [30, 365, 10]
    assert cases.target.events.tolist() == [True, False, False]
    assert cases.target.competing.tolist() == [False, False, True]
    assert said(cases, "had died", '"5"') and said(cases, "had had the event", '"4"')
    assert said(cases, "lacks 1 concept")


def test_a_table_of_cases_says_who_and_when(tmp_path):
    cases = frame("case_id,person_id,seen\nx,1,2019-03-01\ny,1,2021-01-01\nz,2,2021-01-01")
    cases = read_cases(cases, records=written(tmp_path), at="seen")
    assert cases.frame[WEIGHT].round().tolist() == [80, 50, 45]


def test_new_patients_may_have_an_index_date_of_their_own(tmp_path):
    schema = read_cases(written(tmp_path), at="2020-01-01").schema
    patients = read_patients(schema, tmp_path)
    assert patients.patient(0).values[WEIGHT] == 70
    assert any('give it as "index date"' in one.text for one in patients.warnings[0])
    dates = frame("person_id,index date\n1,2021-01-01\n2,2021-01-01")
    assert read_patients(schema, [tmp_path, dates]).patient(0).values[WEIGHT] == 50


def test_a_table_with_other_columns_is_named(tmp_path):
    (written(tmp_path) / "MEASUREMENT.csv").write_text("a,b\n1,2\n")
    with pytest.raises(CasekinError, match=r'MEASUREMENT.csv has no column "person_id"'):
        read_cases(tmp_path)


def test_the_synthea_export(shared):
    cases = read_cases(shared / "records/omop_synthea.zip", at="2005-01-01", event_codes="death")
    assert (len(cases), cases.target.events.sum()) == (22, 2)
    assert cases.schema.by_name["measurement:Body weight"].unit == "kg"


def test_an_export_given_as_records_brings_its_deaths_and_its_ends_of_observation(tmp_path):
    table = frame("person_id,score\n1,3\n2,1\n3,2\n5,4")
    cases = read_cases(table, records=written(tmp_path), at="2020-01-01", event_codes="422504002")
    assert cases.target.values.tolist() == [30, 365, 10]
    assert cases.target.competing.tolist() == [False, False, True]
    assert (row(cases, "1")["gender"], row(cases, "1")["age"]) == ("male", 70)


def test_a_death_date_that_can_t_be_read_is_not_taken_for_no_death(tmp_path):
    (path,) = (one for one in written(tmp_path).iterdir() if one.stem.lower() == "death")
    path.write_text("person_id,death_date\n3,11/01/2020\n")
    with pytest.raises(CasekinError, match="year-month-day"):
        read_cases(tmp_path)


def test_the_published_vocabulary_source_values_and_several_cohorts(tmp_path):
    files = {
        "CONCEPT": 'concept_id\tconcept_name\n1\t"5 needle\n10\tBody weight\n40\tDischarged\n',
        "observation": "person_id,observation_concept_id,observation_date,value_source_value\n"
        "1,40,2019-01-01,home\n",
        "cohort": "cohort_definition_id,subject_id,cohort_start_date\n"
        "1,1,2019-01-01\n2,1,2020-01-01\n",
    }
    written(tmp_path)
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    cases = read_cases(tmp_path, at="2020-01-01", event_codes="20")
    assert (row(cases, "1")[WEIGHT], row(cases, "1")["observation:Discharged"]) == (70, "home")
    assert said(cases, "2 cohorts")
    assert not said(cases, "By its name")
