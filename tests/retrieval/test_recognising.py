import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

import casekin
from tests.cohorts import cases_of, clinic_frame

FRAME = clinic_frame(150, blanks=0.03)
FIELDS = ["age", "marker", "noise", "smoker", "stage"]
FULL = FRAME.dropna().index.tolist()


@pytest.fixture(scope="module")
def retriever():
    return casekin.fit(cases_of(FRAME), "forest", trees=60)


def codes(near):
    return [notice.code for notice in near.notices]


@given(some.sampled_from(FULL), some.booleans())
def test_a_stored_record_entered_as_new_is_answered_as_the_stored_case(retriever, row, with_id):
    stored = retriever.retrieve(FRAME["case_id"][row])
    for near in (
        retriever.retrieve(FRAME.loc[row, FIELDS + ["case_id"] * with_id]),
        retriever.retrieve_many(FRAME.loc[[row], FIELDS + ["case_id"] * with_id])[0],
    ):
        assert (near.ids, near.distances.tolist()) == (stored.ids, stored.distances.tolist())
        assert codes(near) == ["already-stored"]


def test_a_stored_id_with_one_new_value_is_still_that_patient(retriever):
    near = retriever.retrieve(FRAME.loc[FULL[0]].to_dict() | {"noise": 1.234}, 150)
    assert FRAME["case_id"][FULL[0]] not in near.ids
    assert codes(near) == ["already-stored"]


def test_a_stored_id_with_a_stranger_s_values_is_another_patient(retriever):
    own = FRAME.loc[FULL[0]]
    other = {"case_id": own["case_id"], "age": 120 - own["age"], "marker": own["marker"] - 1.5}
    other |= {"noise": own["noise"] + 1.5, "smoker": own["smoker"]}
    near = retriever.retrieve(other)
    assert codes(near) == ["same-id"]
    assert near.ids == retriever.retrieve(other | {"case_id": "N1"}).ids


def test_values_that_many_people_share_identify_nobody(retriever):
    assert codes(retriever.retrieve(FRAME.loc[FULL[0], ["age", "smoker"]])) == []
    rng = np.random.default_rng(0)
    signs = rng.random((300, 1)) < 0.5  # twenty signs that nearly always go together
    frame = pd.DataFrame(np.where(signs ^ (rng.random((300, 20)) < 0.03), "yes", "no"))
    near = casekin.fit(casekin.read_cases(frame), "gower").retrieve(frame.loc[0])
    assert (codes(near), near.distances[0]) == ([], 0)
