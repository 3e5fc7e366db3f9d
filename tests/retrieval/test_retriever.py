import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import casekin
from casekin.distances.nearest import Wanted, closest
from tests.cohorts import cases_of, clinic_cases, clinic_frame

PATIENT = {"age": 61, "marker": 0.4, "smoker": "yes", "stage": "II", "noise": 0}


@pytest.fixture(scope="module")
def retriever():
    return casekin.fit(clinic_cases(), trees=30)


def test_order_of_a_patients_fields_plays_no_part(retriever):
    near, other = retriever.retrieve(PATIENT), retriever.retrieve(dict(reversed(PATIENT.items())))
    assert (near.ids, near.distances.tolist()) == (other.ids, other.distances.tolist())
    assert len(near.ids) == 10
    assert near.warnings == ()


def test_a_table_gives_what_its_rows_give_one_by_one(retriever):
    table = clinic_frame(6, seed=5, blanks=0.2).iloc[:, ::-1]
    for near, (_, row) in zip(retriever.retrieve_many(table, k=4), table.iterrows(), strict=True):
        assert near.ids == retriever.retrieve(row, k=4).ids


def test_the_frame_has_each_neighbour_as_stored(retriever):
    near = retriever.retrieve(PATIENT, k=3)
    frame = near.to_frame()
    assert frame["id"].tolist() == near.ids
    assert frame["rank"].tolist() == [1, 2, 3]
    assert frame["age"].tolist() == clinic_frame().set_index("case_id")["age"][near.ids].tolist()


def test_an_unknown_category_is_left_out_and_named():
    frame = clinic_frame().assign(histology=["ductal", "lobular"] * 60)
    retriever = casekin.fit(cases_of(frame), trees=20)
    patient = PATIENT | {"histology": "mucinous"}
    for near in (retriever.retrieve(patient), *retriever.retrieve_many(pd.DataFrame([patient]))):
        assert near.ids == retriever.retrieve(PATIENT).ids
        (warning,) = near.warnings
        assert all(word in warning for word in ("histology", "mucinous", "ductal", "without"))


@pytest.mark.parametrize("age", [547, -3, 1e100])
def test_a_value_far_outside_the_range_is_queried(retriever, age):
    near = retriever.retrieve(PATIENT | {"age": age})
    assert len(near.ids) == 10
    assert "far outside the range of the stored cases (30 to 89)" in near.warnings[0]


@pytest.mark.parametrize("patient", [{}, {"age": None}, {"stage": "IV"}, {"outcome": "ill"}])
def test_a_patient_with_nothing_to_match_on_is_refused(retriever, patient):
    with pytest.raises(casekin.CasekinError):
        retriever.retrieve(patient)


def test_a_blank_row_of_a_table_is_named(retriever):
    with pytest.raises(casekin.CasekinError, match=r'"B" \(row 2\) is blank'):
        retriever.retrieve_many(pd.DataFrame({"case_id": ["A", "B"], "age": [50, None]}))


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", None])
def test_a_bad_k_is_refused(retriever, k):
    with pytest.raises(casekin.CasekinError, match="k must be a whole number"):
        retriever.retrieve(PATIENT, k=k)


@pytest.mark.parametrize(
    "options",
    [{"distance": "cosine"}, {"trees": 0}, {"seed": -1}, {"imputation": "x"}, {"merge": "x"}],
)
def test_a_bad_recipe_is_refused(options):
    with pytest.raises(casekin.CasekinError):
        casekin.fit(clinic_cases(30), **options)


def test_a_distance_that_needs_an_outcome_says_so():
    with pytest.raises(casekin.CasekinError, match=r"Name the outcome.*gower"):
        casekin.fit(clinic_cases(30, outcome="none"), "forest")


def test_ties_go_to_resemblance_and_then_to_the_id():
    frame = pd.DataFrame(
        {
            "case_id": ["d", "c", "b", "a", *"stuvwxyz"],
            "x": [1.5, 2.5, 0.5, 0.1] + [99.5] * 8,
            "outcome": ["well"] * 4 + ["ill"] * 8,
        }
    )
    near = casekin.fit(cases_of(frame), "forest", trees=3).retrieve({"x": 1.5}, k=12)
    assert near.distances.tolist() == [0, 0, 0, 0]  # the others share no leaf
    assert near.ids == ["d", "b", "c", "a"]


def test_a_stored_patients_own_rows_are_never_neighbours():
    retriever = casekin.fit(clinic_cases(40, copies=3), trees=20)
    new_visit = retriever.retrieve(PATIENT | {"patient": "P0000"}, k=200)
    assert "already stored" in new_visit.warnings[0]
    for near in (retriever.retrieve("C0001", k=200), new_visit):
        assert len(near.ids) == 117
        assert not {"C0000", "C0001", "C0002"} & set(near.ids)


@pytest.mark.parametrize("distance", ["blend", "forest", "forest-gap", "forest-hardness"])
def test_a_case_with_no_outcome_can_be_found(distance):
    frame = clinic_frame(60)
    frame.loc[3, "outcome"] = None
    alike = frame.loc[3].to_dict() | {"case_id": "N1", "noise": frame["noise"][3] + 0.001}
    near = casekin.fit(cases_of(frame), distance, trees=20).retrieve(alike, k=3)
    assert "C0003" in near.ids


@given(st.lists(st.sampled_from([0, 0.25, 0.5, 1, np.nan]), min_size=1), st.integers(1, 6))
def test_the_k_closest_come_with_their_ties(values, k):
    row = np.array(values, float)
    count = len(row)
    wanted = Wanted(k, np.ones(count, bool), np.arange(count), np.array([0]))
    ((rows, _),) = closest(row[None], 1.0, wanted)
    eligible = [case for case in range(1, count) if row[case] < 1]
    assert rows.tolist() == [case for case in eligible if (row[eligible] < row[case]).sum() < k]
