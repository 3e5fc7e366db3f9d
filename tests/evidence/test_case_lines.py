import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.distances.recipe import Recipe
from casekin.evidence.explain.case_lines import case_lines, patient_line
from casekin.reading.queries import read_patients
from casekin.retrieval.matcher import learn
from tests.cohorts import clinic_cases, clinic_frame


def lines_of(columns, **options):
    frame = pd.DataFrame(columns).assign(id=list("abcd"))
    matcher = learn(casekin.read_cases(frame, id="id", **options), Recipe(distance="gower"))
    return matcher, case_lines(matcher, np.arange(4))


def test_a_line_says_who_what_was_found_and_what_happened():
    matcher, lines = lines_of(
        {
            "age": [74.6, 9, 60, None],
            "sex": ["F", "M", "M", None],
            "diagnosis": ["ketoacidosis", "sepsis", "sepsis", None],
            "ascites": ["no", "yes", None, None],
            "lactate (mmol/L)": [4.2, 1.1, None, 2.5],
            "discharged_to": ["home", "ward", "home", None],
        },
        outcome="discharged_to",
        categorical="diagnosis",
    )
    assert lines == [
        "Woman, 74, ketoacidosis; lactate 4.2 mmol/L, no ascites; discharged to: home",
        "Male, age 9, sepsis; ascites, lactate 1.1 mmol/L; discharged to: ward",
        "Man, 60, sepsis; discharged to: home",
        "lactate 2.5 mmol/L; outcome not recorded",
    ]
    assert patient_line(matcher, matcher.stored([2])) == "Man, 60, sepsis"


def test_no_age_in_months_makes_an_adult_and_no_code_is_guessed_at():
    _, lines = lines_of({"age (months)": [40, 55, 61, 70.5], "sex": ["F", "M", "F", "M"]})
    assert lines[0] == "Female, age 40 months"
    _, lines = lines_of({"age": [40, 55, 61, 70.5], "sex": [0, 1, 0, 1]})
    assert lines[0] == "sex 0, age 40"


@pytest.mark.parametrize("outcome", ["class", "number", "time", "none"])
def test_a_line_holds_only_recorded_values_and_no_id(outcome):
    cases = clinic_cases(40, outcome=outcome, blanks=0.3)
    matcher = learn(cases, Recipe(distance="gower", imputation="mean"))
    for row, line in enumerate(case_lines(matcher, np.arange(len(cases)))):
        blanks = [name for name in ("marker", "noise", "stage") if pd.isna(cases.frame[name][row])]
        assert not any(word in line for word in (*blanks, cases.ids[row], "nan", "None"))


def test_the_report_has_the_lines_and_no_made_up_id(tmp_path):
    answer = casekin.fit(clinic_cases(60), distance="gower").answer({"age": 61, "marker": 0.5})
    for for_patient in (True, False):
        answer.report(tmp_path / "r.html", for_patient=for_patient)
        page = (tmp_path / "r.html").read_text().partition("<script>")[0]
        assert "new-1" not in page
    assert "The patient: age 61; marker 0.5." in page
    assert all(line in page for line in case_lines(answer.matcher, answer.neighbours.rows))


def test_a_patient_from_two_files_that_join_well_gets_no_warning(tmp_path):
    frame = clinic_frame(3)
    frame[["case_id", "age"]].to_csv(tmp_path / "a.csv", index=False)
    frame[["case_id", "marker"]].to_csv(tmp_path / "b.csv", index=False)
    patients = read_patients(clinic_cases().schema, [tmp_path / "a.csv", tmp_path / "b.csv"])
    assert patients.warnings == ((), (), ())
