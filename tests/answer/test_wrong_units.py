"""A value in another unit gets no confident figure, and is pointed out wherever it stands."""

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.cases.plausible import plausible
from casekin.cohort.outliers import find_outliers
from casekin.reading.hints import hints
from tests.cohorts import cases_of, clinic_frame

# The median, the spread of the logarithm, and what another unit multiplies by.
LABS = {
    "cholesterol": (260, 0.3, 1 / 38.7),
    "glucose": (120, 0.3, 1 / 18),
    "creatinine": (1.1, 0.45, 88.4),
    "albumin": (3.5, 0.12, 10),
    "height": (170, 0.05, 1 / 100),
    "temperature": (37, 0.02, 2.66),
}
KINDS = list(enumerate(["class", "number", "time"]))


def with_labs(seed, outcome, count=260):
    rng = np.random.default_rng(seed)
    frame = clinic_frame(count, outcome=outcome, seed=seed)
    for name, (median, spread, _) in LABS.items():
        frame[name] = [float(f"{v:.3g}") for v in median * rng.lognormal(0, spread, count)]
    return frame


@pytest.mark.parametrize(("seed", "outcome"), KINDS)
@pytest.mark.parametrize("slipped", [False, True])
def test_a_wrong_unit_is_never_confident_and_a_right_one_is_seldom_queried(seed, outcome, slipped):
    frame = with_labs(seed, outcome)
    stored, new = frame[:200].copy(), frame[200:].drop(columns="case_id")
    for row, (name, (*_, factor)) in enumerate(LABS.items() if slipped else ()):
        stored.loc[row, name] *= factor  # the same slip among the cases vouches for nothing
    retriever = casekin.fit(cases_of(stored, outcome), "gower")
    right = retriever.answer_many(new)
    assert sum("the unit" in answer.telling.precedent for answer in right) <= 3
    new = new[[answer.precedent == "good" for answer in right]]
    assert len(new) >= 10
    for name, (*_, factor) in LABS.items():
        for answer in retriever.answer_many(new[:10].assign(**{name: new[name] * factor})):
            assert answer.precedent != "good"
            assert name in answer.telling.precedent


@pytest.mark.parametrize(("seed", "outcome"), KINDS)
def test_a_stored_slip_is_asked_about_and_listed_among_the_outliers(seed, outcome):
    frame = with_labs(seed, outcome)
    assert not [hint for hint in hints(cases_of(frame, outcome)) if set(hint.columns) & set(LABS)]
    for row, (name, (*_, factor)) in enumerate(LABS.items()):
        frame.loc[row, name] = LABS[name][0] * factor
    cases = cases_of(frame, outcome)
    rows = np.arange(len(cases))
    matcher = casekin.fit(cases, "gower")._matcher
    outliers = find_outliers(matcher, rows, np.zeros(len(rows)), rows[:, None])
    for row, name in enumerate(LABS):
        (hint,) = (hint for hint in hints(cases) if hint.columns == (name,))
        assert frame["case_id"][row] in hint.text
        assert outliers[row].startswith(f"{name} is")


def test_a_cholesterol_of_5_cannot_be_among_126_to_564():
    values = np.append(np.linspace(126, 564, 60), 5)
    assert values[plausible(values).possible.exclude(values)].tolist() == [5]
    assert plausible(values).span == (126, 564)


@pytest.mark.parametrize("seed", range(3))
def test_counts_zeros_and_signed_numbers_have_no_slips(seed):
    rng = np.random.default_rng(seed)
    for values in (
        rng.poisson(0.3, 500),
        rng.negative_binomial(1, 0.2, 500),
        rng.exponential(5, 500),
        rng.normal(2, 1, 500),
        rng.choice([0, 25, 50, 100, 400], 500),
        np.append(rng.normal(5, 1, 300), rng.normal(300, 30, 200)),
    ):
        assert not plausible(values.astype(float)).possible.exclude(values).any()


@pytest.mark.parametrize("seed", range(2))
def test_a_note_of_two_words_gets_no_figure(seed):
    rng = np.random.default_rng(seed)
    common = "patient seen today reports history denies normal review plan follow clinic stable"
    own = {"heart": "chest pain angina exertion", "lung": "cough wheeze sputum breath"}
    topics = rng.choice(list(own), 170)
    notes = [" ".join(rng.choice(f"{common} {own[topic]}".split(), 40)) for topic in topics]
    frame = pd.DataFrame({"note": notes, "topic": topics})
    retriever = casekin.fit(casekin.read_cases(frame[:150], outcome="topic", text="note"))
    whole = retriever.answer_many(frame[150:][["note"]])
    assert np.mean([answer.precedent == "good" for answer in whole]) >= 0.7
    (many,) = retriever.answer_many(pd.DataFrame({"note": ["chest pain"]}))
    changed = whole[0].what_if({"note": "chest pain"})
    for answer in (retriever.answer({"note": "chest pain"}), many, changed):
        assert answer.estimate is None
        assert "much shorter" in answer.telling.precedent
