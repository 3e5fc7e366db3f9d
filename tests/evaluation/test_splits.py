import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from casekin import CasekinError
from casekin.evaluation.splits import Scheme, make_splits
from tests.cohorts import cases_of, clinic_cases, clinic_frame


def held_out_ids(cases, cv, seed=0):
    return [list(cases.ids[split.test]) for split in make_splits(cases, Scheme.parse(cv), seed)]


@settings(max_examples=15)
@given(
    st.sampled_from(["class", "number", "time"]),
    st.sampled_from(["loo", "3x2", "5x1"]),
    st.integers(1, 3),
    st.integers(0, 99),
)
def test_every_case_is_tested_once_a_repeat_and_never_beside_its_patient(outcome, cv, copies, seed):
    cases = clinic_cases(20, outcome=outcome, copies=copies, seed=seed)
    splits = make_splits(cases, Scheme.parse(cv), seed)
    for split in splits:
        assert not set(cases.patients[split.train]) & set(cases.patients[split.test])
        assert len(split.train) + len(split.test) == len(cases)
    for repeat in {split.repeat for split in splits}:
        rows = np.concatenate([split.test for split in splits if split.repeat == repeat])
        assert sorted(rows) == list(range(len(cases)))


def test_splits_follow_the_ids_and_the_seed_but_not_the_row_order():
    frame = clinic_frame(40)
    cases, shuffled = cases_of(frame), cases_of(frame.sample(frac=1, random_state=1))
    assert held_out_ids(cases, "4x2") == held_out_ids(shuffled, "4x2")
    assert held_out_ids(cases, "4x2") != held_out_ids(cases, "4x2", seed=1)


def test_half_splits_are_stratified_and_differ():
    cases = cases_of(clinic_frame(40).assign(outcome=["ill"] * 10 + ["well"] * 30))
    splits = make_splits(cases, Scheme.parse("half-x10"), 0)
    assert len({tuple(split.test) for split in splits}) == 10
    for split in splits:
        assert np.bincount(cases.target.values[split.test].astype(int)).tolist() == [5, 15]


def test_a_case_with_no_outcome_is_not_tested_and_leaves_with_its_patient():
    frame = clinic_frame(12, copies=2)
    frame.loc[::2, "outcome"] = None
    cases = cases_of(frame)
    for split in make_splits(cases, Scheme(3), 0):
        assert cases.target.known[split.test].all()
        assert not set(cases.patients[split.train]) & set(cases.patients[split.test])


@pytest.mark.parametrize("text", ["", "5", "1x1", "5x0", "half-x0", "tenx3", "-5x1", "999x999"])
def test_a_bad_scheme_is_refused_with_examples(text):
    with pytest.raises(CasekinError, match="10x3"):
        Scheme.parse(text)


def test_leaving_out_each_of_thousands_is_refused():
    with pytest.raises(CasekinError, match="2,001 patients"):
        make_splits(clinic_cases(2001), Scheme(None), 0)
