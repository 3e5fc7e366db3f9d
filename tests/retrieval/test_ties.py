from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import casekin
from casekin.distances.recipe import Recipe
from casekin.preparation.imputation import IMPUTATIONS
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers
from tests.cohorts import clinic_cases
from tests.trainings import training_of


def sorted_by_outcome():
    """A hundred identical smokers, of whom the first fifty by row and by id died."""
    return pd.DataFrame(
        {
            "case_id": [f"P{number:03}" for number in range(200)],
            "smoker": ["yes"] * 100 + ["no"] * 100,
            "sex": ["F"] * 150 + ["M"] * 50,
            "outcome": ["died"] * 50 + ["lived"] * 150,
        }
    )


def cases_of(frame):
    return casekin.read_cases(frame, id="case_id", outcome="outcome", accept="leak")


def nearest(matcher, k):
    smoker = matcher.encoding.encode_one({"smoker": "yes", "sex": "F"})
    return matcher.search(strangers(smoker), k)[0]


@pytest.mark.parametrize("name", ["blend", "resemblance", "gower", "forest", "forest-difference"])
def test_a_large_tie_is_drawn_by_lot_and_counted(name):
    frame, recipe = sorted_by_outcome(), Recipe(name, 10, pairs=300)
    matcher = learn(cases_of(frame), recipe)
    near = nearest(matcher, 30)
    assert near.rows.max() < 100 and 8 <= (near.rows < 50).sum() <= 22
    assert near.tied == 100
    assert nearest(matcher, 10).ids == near.ids[:10]
    assert nearest(learn(cases_of(frame[::-1]), recipe), 30).ids == near.ids
    assert nearest(learn(cases_of(frame), replace(recipe, seed=1)), 30).ids != near.ids


def test_no_tie_is_told_when_every_tied_case_is_listed_or_none_ties():
    assert nearest(learn(cases_of(sorted_by_outcome()), Recipe("gower")), 100).tied == 0
    matcher = learn(clinic_cases(), Recipe("gower"))
    assert matcher.search(matcher.stored([0]), 10)[0].tied == 0


def test_identical_cases_tie_also_when_the_patient_differs_from_them():
    matcher = learn(cases_of(sorted_by_outcome()), Recipe("blend", 10))
    patient = matcher.encoding.encode_one({"smoker": "yes"})
    assert matcher.search(strangers(patient), 10)[0].tied == 100


def test_tied_donors_are_not_the_first_by_id():
    training = training_of([[0, value] for value in range(200)], [0] * 200)
    assert 40 < IMPUTATIONS["knn"].fit(training, 0).fill(np.array([[0, np.nan]]))[0, 1] < 160
