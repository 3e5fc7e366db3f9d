from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casekin.cohort import graphs


def on_a_line(*places):
    return np.abs(np.subtract.outer(places, places)).astype(float)


def as_set(edges):
    return set(map(tuple, edges.tolist()))


@given(st.integers(1, 30), st.integers(0, 1000))
def test_relative_neighbourhood_follows_its_definition_with_ties(count, seed):
    distances = np.random.default_rng(seed).integers(1, 9, (count, count)) / 8
    d = (distances + distances.T) / 2
    expected = {
        (i, j)
        for i, j in combinations(range(count), 2)
        if not any(distances[[i, j], k].max() < d[i, j] for k in range(count) if k not in (i, j))
    }
    assert as_set(graphs.relative_neighbourhood_edges(distances)) == expected


def test_points_on_a_line_join_their_neighbours():
    distances = on_a_line(0, 1, 3, 7)
    assert as_set(graphs.relative_neighbourhood_edges(distances)) == {(0, 1), (1, 2), (2, 3)}
    assert as_set(graphs.threshold_edges(distances, 3)) == {(0, 1), (0, 2), (1, 2)}
    assert as_set(graphs.nearest_edges(distances, 1)) == {(0, 1), (1, 0), (2, 1), (3, 2)}


def test_directed_edges_use_each_cases_own_row():
    distances = np.array([[0, 0.2, 0.3], [0.9, 0, 0.5], [0.1, 0.5, 0]])
    assert as_set(graphs.nearest_edges(distances, 1)) == {(0, 1), (1, 2), (2, 0)}


def test_cases_that_share_nothing_or_cannot_be_compared_are_never_joined():
    distances = np.array([[0, 0.5, 1], [0.5, 0, np.nan], [1, np.nan, 0]])
    assert as_set(graphs.relative_neighbourhood_edges(distances, unrelated=1)) == {(0, 1)}
    assert as_set(graphs.threshold_edges(distances, 1, unrelated=1)) == {(0, 1)}
    assert as_set(graphs.nearest_edges(distances, 5, unrelated=1)) == {(0, 1), (1, 0)}


def test_dendrogram_order_puts_like_cases_side_by_side():
    order = graphs.dendrogram_order(on_a_line(0, 10, 1, 11, 2)).tolist()
    assert order in ([0, 2, 4, 1, 3], [3, 1, 4, 2, 0])
