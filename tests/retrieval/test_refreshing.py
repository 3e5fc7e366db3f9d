import numpy as np
import pytest

from casekin import CasekinError
from casekin.distances.recipe import Recipe
from casekin.retrieval.matcher import MAIN, learn
from casekin.retrieval.refreshing import can_refresh, refresh
from tests.cohorts import cases_of, clinic_cases, clinic_frame


def grown(frame, recipe, stored):
    cases = cases_of(frame)
    return learn(cases.take(np.arange(stored)), recipe).adding(cases)


def test_the_oldest_trees_go_and_the_rest_stay():
    matcher = grown(clinic_frame(90), Recipe("forest", 20), 60)
    before, after = (m.indexes[MAIN].model.model.forest for m in (matcher, refresh(matcher, 0.25)))
    for old, kept in zip(before.trees.split()[5:], after.trees.split()[:15], strict=True):
        assert np.array_equal(old.nodes, kept.nodes)
    assert not after.bags[60:, :15].any()
    assert after.bags[60:, 15:].any()


@pytest.mark.parametrize("views", [False, True])
@pytest.mark.parametrize("distance", ["blend", "forest", "forest-difference"])
def test_added_and_refreshed_rows_stay_blind_to_the_patients_own_outcome(distance, views):
    # Reversed, so that added patients sort first; row 61 is a second row of a stored patient.
    frame = clinic_frame(45, copies=2, views=views).iloc[::-1].reset_index(drop=True)
    for row in (10, 61, 80):
        other = frame.copy()
        own = other["patient"] == other["patient"][row]
        other.loc[own, "outcome"] = other["outcome"][own].map({"ill": "well", "well": "ill"})
        pair = [grown(f, Recipe(distance, 8, pairs=300), 61) for f in (frame, other)]
        for one, two in (pair, [refresh(matcher, 0.5) for matcher in pair]):
            assert np.array_equal(*(m.distances(m.stored([row])) for m in (one, two)))


def test_a_distance_without_plain_trees_must_be_relearned():
    matcher = learn(clinic_cases(30), Recipe("gower"))
    assert not can_refresh(matcher)
    with pytest.raises(CasekinError, match="Relearn"):
        refresh(matcher, 0.5)
