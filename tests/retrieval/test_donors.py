import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casekin.distances.plain import gower
from casekin.distances.recipe import Recipe
from casekin.retrieval.donors import closest_having, plain_distances
from casekin.retrieval.matcher import learn
from tests.cohorts import clinic_cases


@given(st.integers(0, 199), st.integers(0, 4), st.sampled_from([1, 5, 100, 500]))
def test_donors_are_the_first_of_the_whole_cohort_in_order(row, feature, count):
    matcher = learn(clinic_cases(200, blanks=0.6), Recipe("gower"))
    patient = matcher.codes[row : row + 1]
    graded = matcher.encoding.graded
    plain = gower(graded(patient), graded(matcher.codes), matcher.relevance + 1e-9)[0]
    everyone = np.lexsort((matcher.cases.id_ranks, plain))
    expected = everyone[~np.isnan(matcher.codes[everyone, feature])][:count]
    found = closest_having(matcher, feature, plain_distances(matcher, patient), count)
    assert found.tolist() == expected.tolist()
