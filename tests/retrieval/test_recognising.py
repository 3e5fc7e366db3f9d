from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

import casekin
from casekin.answer.question import Question
from casekin.cases.display import show
from casekin.retrieval.asking import as_entered, as_recognised, ask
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
    near = casekin.fit(casekin.read_cases(frame, accept="copied-rows"), "gower").retrieve(
        frame.loc[0]
    )
    assert (codes(near), near.distances[0]) == ([], 0)


def measured(seed, outcome, count=260):
    """Laboratory values with more digits than anybody would type."""
    rng = np.random.default_rng(seed)
    frame = clinic_frame(count, outcome=outcome, seed=seed, blanks=0.02)
    frame["age"] += rng.random(count)
    frame["bilirubin"] = rng.lognormal(0.3, 1, count)
    frame["platelets"] = rng.normal(2500, 500, count)
    return frame


SHORTENINGS = {
    "two decimals": lambda column, value: round(value, 2),
    "as the page shows it": lambda column, value: show(column, value),
    "three digits": lambda column, value: float(f"{value:.3g}"),
    "single precision": lambda column, value: float(np.float32(value)),
    "completed years": lambda column, value: int(value) if column.name == "age" else value,
}


@pytest.mark.parametrize(("seed", "outcome"), list(enumerate(["class", "number", "time", "none"])))
def test_a_shortened_copy_is_never_its_own_neighbour_and_a_stranger_is_no_copy(seed, outcome):
    frame = measured(seed, outcome)
    cases = cases_of(frame[:200], outcome)
    retriever, columns = casekin.fit(cases, "gower"), cases.schema.features

    def typed(row, shorten):
        given = ((c, frame.loc[row, c.name]) for c in columns if pd.notna(frame.loc[row, c.name]))
        return {c.name: shorten(c, v) if c.kind == "number" else v for c, v in given}

    for shorten in SHORTENINGS.values():
        for row in range(0, 200, 8):
            near = retriever.retrieve(typed(row, shorten))
            assert frame["case_id"][row] not in near.ids
            assert "already-stored" in codes(near)
        for row in range(200, 260):
            assert "already-stored" not in codes(retriever.retrieve(typed(row, shorten)))


def test_a_copy_is_known_though_one_of_its_blanks_has_been_filled():
    frame = measured(0, "class")
    retriever = casekin.fit(cases_of(frame), "gower")
    fields = frame.drop(columns=["case_id", "outcome"])
    for row in fields.index[fields.isna().sum(axis=1) == 1]:
        near = retriever.retrieve(fields.loc[row].fillna(fields.dropna().iloc[0]))
        assert frame["case_id"][row] not in near.ids


def test_a_stored_case_stays_held_out_whatever_is_changed_and_after_a_reload(retriever):
    matcher, case = retriever._matcher, FRAME["case_id"][FULL[0]]
    own = as_entered(matcher.cases, case)
    pasted = replace(own, id="new-1", is_stored=False)
    assert as_recognised(matcher, pasted) == own
    few = replace(pasted, values={name: own.values[name] for name in ("marker", "noise")})
    assert as_recognised(matcher, few) == few
    other = {"age": 120 - own.values["age"], "marker": own.values["marker"] - 2, "noise": 2.5}
    question = Question(replace(own, values=own.values | other))
    for asked in (question, Question.from_json(matcher.cases, question.to_json())):
        assert ask(matcher, asked.patient).rows.tolist() == [matcher.cases.row_of(case)]
