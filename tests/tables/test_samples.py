"""Real files, unedited. Shapes and counts are those published with them."""

import pytest

import casekin

SAMPLES = {
    "processed.cleveland.data": ((303, 14), "column 14", [164, 55, 36, 35, 13]),
    "hepatitis.arff": ((155, 20), "Class", [32, 123]),
    "chronic_kidney_disease_full.arff": ((400, 25), "class", [250, 150]),
    "medical_sparse.arff": ((978, 1494), None, None),
    "BreastTissue.xls": ((106, 11), "Class", [22, 21, 14, 15, 16, 18]),
    "electric.sav": ((240, 13), "VITAL10", [179, 61]),
    "nhefs.dta": ((1629, 67), "death", [1311, 318]),
    "P_BMX.xpt": ((14300, 22), None, None),
    "heart.sas7bdat": ((5209, 17), "Status", [3218, 1991]),
    "redcap_longitudinal_data.csv": ((18, 125), None, None),
    "redcap_longitudinal_data.csv redcap_longitudinal_dictionary.csv": ((18, 125), None, None),
    "redcap_trial_data.csv redcap_trial_dictionary.csv": ((500, 13), None, None),
    "data_clinical_patient.txt": ((2509, 20), "OS_STATUS", [1143, 837]),
    "Intima_Media.csv": ((110, 9), "mesure", None),
    "diabetes_semicolon.csv": ((403, 19), "glyhb", None),
    "heart_disease.tab": ((303, 14), "diameter narrowing", [164, 139]),
    "pyradiomics_output.csv": ((4, 131), None, None),
    "all_aml_train.gct": ((38, 5858), None, None),
}


@pytest.mark.parametrize("names", SAMPLES)
def test_a_sample_opens_with_its_shape_and_finds_neighbours(shared, names):
    shape, outcome, counts = SAMPLES[names]
    cases = casekin.read_cases(
        [shared / "formats" / name for name in names.split()], outcome=outcome
    )
    assert cases.frame.shape == shape
    if counts:
        assert cases.frame[outcome].value_counts(sort=False).tolist() == counts
    if outcome:
        near = casekin.fit(cases, "forest", trees=10).retrieve(cases.frame.iloc[0].to_dict(), k=3)
        assert len(near.ids) > 0


@pytest.mark.parametrize(
    ("sheet", "rows"), [("Cleveland processed", 303), ("VA processed", 200), ("all", 920)]
)
def test_the_sheets_of_four_hospitals(shared, sheet, rows):
    path = shared / "formats/heart_four_sheets.xlsx"
    cases = casekin.read_cases(path, sheet=sheet, outcome="column 14")
    assert (len(cases), len(cases.schema.features)) == (rows, 13)


@pytest.mark.parametrize(
    ("pattern", "patients"),
    [("*_1.json", 1), ("*.json", 2), ("*Patient.ndjson", 13), ("*.ndjson", 13)],
)
def test_fhir_samples_give_one_row_a_patient(shared, pattern, patients):
    assert len(casekin.read_cases(sorted((shared / "formats").glob(pattern)))) == patients


def test_diabetes130_keeps_none_and_its_diagnosis_codes(shared):
    cases = casekin.read_cases(shared / "cohorts/diabetes130.csv.gz")
    assert "None" in cases.schema.by_name["A1Cresult"].categories
    assert {"V57", "250.01", "250"} <= set(cases.frame["diag_1"].dropna())
    assert cases.frame.drop(columns="diag").isna().to_numpy().sum() == 192849
