"""Validation on a separate file."""

import pytest

import casekin
from benchmarks.cohorts import load, path_of
from casekin import CasekinError
from tests.cohorts import cases_of, clinic_cases, clinic_frame


def test_a_test_file_is_read_by_name_and_may_reuse_ids_and_bring_a_new_class():
    cases, frame = clinic_cases(80), clinic_frame(40, seed=1)
    options = {"k": 7, "baselines": False}
    plain = casekin.evaluate(cases, "gower", test=frame, **options)
    assert plain.results[0]["auc"] > 0.75
    assert any("40 ids are in both files" in warning for warning in plain.warnings)
    turned = casekin.evaluate(cases, "gower", test=frame.iloc[::-1, ::-1], **options)
    assert turned.results == plain.results
    coded = frame.replace({"outcome": {"ill": "1", "well": "0"}})
    with pytest.raises(CasekinError, match="recode"):
        casekin.evaluate(cases, "gower", test=coded, **options)
    recoded = casekin.evaluate(cases, "gower", test=coded, recode=["1=ill", "0=well"], **options)
    assert recoded.results == plain.results
    frame.loc[:3, "outcome"] = "aaa"
    new = casekin.evaluate(cases, "gower", test=frame, recode={"aaa": "aaa"}, **options)
    assert any('class "aaa"' in warning for warning in new.warnings)


@pytest.mark.parametrize("copies", [1, 2])
def test_patients_of_the_test_file_are_not_learned_from(copies):
    frame = clinic_frame(60, copies=copies)
    test = frame[: 20 * copies : copies]
    overlapping, apart = (
        casekin.evaluate(cases_of(stored), "gower", test=test, k=7, baselines=False)
        for stored in (frame, frame[20 * copies :])
    )
    assert overlapping.results == apart.results
    assert any(f"{20 * copies} cases" in warning for warning in overlapping.warnings)
    with pytest.raises(CasekinError, match="nobody is left"):
        casekin.evaluate(cases_of(frame), "gower", test=frame)
    with pytest.raises(CasekinError, match="no outcomes"):
        casekin.evaluate(cases_of(frame), "gower", test=test.drop(columns="outcome"))


def test_a_test_file_that_lacks_a_whole_view_is_still_classified(shared):
    test = path_of(shared, "tcga_breast_test")
    scores = casekin.evaluate(
        load(shared, "tcga_breast"), "forest", test=test, preset="cao", baselines=False
    )
    assert scores.results[0]["accuracy"] >= 0.85
    assert any("no values in the view protein" in warning for warning in scores.warnings)
