import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from casekin.cohort import partitions, space
from casekin.cohort.girvan_newman import girvan_newman
from casekin.cohort.grouping import METHODS, best_matches
from casekin.cohort.rules import apply_rules, grow_rules, rule_words
from casekin.distances.recipe import Recipe
from casekin.distances.registry import offered
from casekin.retrieval.matcher import learn
from tests.cohort.planted import grouped, planted_frame
from tests.cohorts import cases_of, clinic_cases, clinic_frame


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_planted_groups_in_any_order_of_rows_and_columns(method):
    frame, truth = planted_frame(120)
    frame = frame.drop(columns=["sex", "site"])
    grouping = grouped(cases_of(frame, "none"), method=method, count=3)
    assert adjusted_rand_score(truth, grouping.labels) >= 0.9
    assert grouping.stability.min() > 0.85
    assert (np.diff(np.bincount(grouping.labels)[1:]) <= 0).all()

    backwards = grouped(cases_of(frame.iloc[::-1, ::-1], "none"), method=method, count=3)
    assert backwards.labels[::-1].tolist() == grouping.labels.tolist()
    assert backwards.stability.tolist() == grouping.stability.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_a_large_cohort_is_grouped_whole_from_a_sample_and_says_so(method, monkeypatch):
    monkeypatch.setattr(space, "_SIZES", (120, 50))
    monkeypatch.setattr(partitions, "MOST_FOR_GIRVAN_NEWMAN", 100)
    frame, truth = planted_frame(600)
    grouping = grouped(
        cases_of(frame.drop(columns=["sex", "site"]), "none"), method=method, count=3
    )
    assert grouping.space.profiles.shape == (120, 50)
    assert adjusted_rand_score(truth, grouping.labels) >= 0.85
    assert "a sample of 120 of the 600 cases" in grouping.notes[0]


def test_noise_is_not_called_distinct_or_stable():
    frame = planted_frame()[0].filter(regex="case_id|noise")
    grouping = grouped(cases_of(frame, "none"))
    assert "not distinct" in grouping.separation_words
    assert grouping.stability.max() < 0.85


def test_only_a_category_that_goes_with_nothing_is_set_aside():
    frame, truth = planted_frame()
    frame["kind"] = np.array(["a", "b", "c"])[truth]
    notes = grouped(cases_of(frame, "none"), count=3).notes
    assert notes[0].endswith("no relation to the other columns: sex, site.")

    frame["outcome"] = np.where(frame["sex"] == "f", "ill", "well")
    assert space.place_cases(learn(cases_of(frame), Recipe("forest", trees=20))).set_aside == (
        "site",
    )


def test_a_blank_case_is_in_group_0_and_identical_cases_are_not_parted():
    frame = pd.DataFrame({"case_id": list("abcdefghi"), "size": [1.5] * 5 + [9.5] * 3 + [np.nan]})
    frame["weight"] = frame["size"] * 3
    grouping = grouped(cases_of(frame, "none"), method="rules", count=3)
    assert grouping.labels.tolist() == [1] * 5 + [2] * 3 + [0]
    assert "1 of 9 cases" in grouping.notes[0]
    assert grouping.notes[1] == "Only 2 of the 3 groups could be told apart."


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("size", "count"), [(2, None), (3, 3), (7, 1), (9, None)])
def test_tiny_cohorts_are_grouped(method, size, count):
    grouping = grouped(clinic_cases(size, outcome="none"), method=method, count=count)
    assert set(grouping.labels) == set(grouping.numbers)
    assert len(grouping.numbers) <= (count or 2)


@pytest.mark.parametrize("distance", [distance.name for distance in offered("class")])
def test_every_distance_gives_groups_and_is_called_blind_only_if_it_is(distance):
    frame = clinic_frame(30, blanks=0.05)
    recipe = Recipe(distance, trees=12, pairs=100)
    charted = space.place_cases(learn(cases_of(frame), recipe))
    assert set(partitions.by_hierarchy(charted.coordinates, [3])[3]) == {0, 1, 2}
    if space.ignores_outcome(charted.matcher):
        frame["outcome"] = np.roll(frame["outcome"], 1)
        again = space.place_cases(learn(cases_of(frame), recipe))
        np.testing.assert_array_equal(again.profiles, charted.profiles)


def test_stability_is_the_best_jaccard_index_among_the_resampled():
    labels = np.array([0, 0, 0, 1, 1, 2])
    matches = best_matches(labels, np.arange(5), np.array([7, 7, 8, 8, 8]))
    np.testing.assert_allclose(matches, [2 / 3, 2 / 3, np.nan])


@given(st.integers(0, 1000))
def test_girvan_newman_splits_as_networkx_does(seed):
    graph = nx.gnm_random_graph(14, 22, seed=seed)
    edges = list(graph.edges)

    def first_busiest(rest):
        loads = nx.edge_betweenness_centrality(rest, normalized=False)
        loads = {frozenset(edge): round(load, 6) for edge, load in loads.items()}
        return max(edges, key=lambda edge: loads.get(frozenset(edge), -1))

    ours = itertools.islice(girvan_newman(14, np.array(edges)), 1, 5)
    for labels, parts in zip(ours, nx.community.girvan_newman(graph, first_busiest), strict=False):
        found = {frozenset(np.flatnonzero(labels == label)) for label in labels}
        assert found == set(map(frozenset, parts))


def test_rules_read_as_a_clinician_would_write_them():
    frame = pd.DataFrame(
        {
            "case_id": [f"C{number:02}" for number in range(40)],
            "bilirubin": np.repeat([1.93, 2.27], 20) + np.tile([0, 0.01], 20),
            "ascites": np.tile(np.repeat(["no", "yes"], 10), 2),
        }
    )
    matcher = learn(cases_of(frame, "none"), Recipe("gower"))
    aim = np.repeat([0.0, 0.0, 5.0, 6.0], 10)[:, None]
    rules = grow_rules(matcher, np.arange(40), aim, 3)[-1]
    assert {rule_words(matcher.cases, rule) for rule in rules} == {
        "bilirubin ≤ 2",
        "bilirubin > 2 and ascites is no",
        "bilirubin > 2 and ascites is yes",
    }


@pytest.mark.parametrize("seed", range(6))
def test_every_case_meets_exactly_one_rule_blank_or_not(seed):
    matcher = learn(clinic_cases(150, outcome="none", seed=seed, blanks=0.2), Recipe("gower"))
    cases, rows = matcher.cases, np.arange(150)
    aim = np.nan_to_num(matcher.codes[:60], nan=seed - 2.5)
    rules = grow_rules(matcher, rows[:60], aim, 8)[-1]
    meets = np.array(
        [np.all([c.holds(cases.frame[name]) for name, c in rule.items()], axis=0) for rule in rules]
    )
    assert len(rules) == 8
    assert (meets.sum(axis=0) == 1).all()
    assert apply_rules(cases, rules, rows).tolist() == meets.argmax(axis=0).tolist()
