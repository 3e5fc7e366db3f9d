import io

import networkx as nx
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from casekin.cohort import drawing as scenes
from casekin.cohort.drawing import arrange, group_links, neighbours_by_group
from casekin.cohort.graphml import drawn_graphml
from casekin.cohort.space import place_cases
from casekin.cohort.trees import case_tree
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.figures.cohort_heatmap import cohort_heatmap
from casekin.figures.cohort_marks import few_colours
from casekin.figures.cohort_treemap import cohort_treemap
from casekin.figures.colouring import colouring, labelled
from casekin.reading.queries import read_patient
from casekin.retrieval.asking import ask
from casekin.retrieval.matcher import learn
from tests.cohort.planted import grouped, planted_frame
from tests.cohorts import cases_of, clinic_frame


def whole(space):
    return arrange(space, space.rows, space.rows[:0])


@pytest.fixture(scope="module")
def planted():
    frame = planted_frame(150)[0].drop(columns=["sex", "site"])
    frame.loc[0, "case_id"] = "<b>%{x}"
    grouping = grouped(cases_of(frame, "none"), count=3)
    return frame, grouping, whole(grouping.space)


@pytest.mark.parametrize(("distance", "copies"), [(default_distance("class"), 1), ("forest", 2)])
def test_with_shuffled_outcomes_edges_join_the_same_outcome_at_the_chance_rate(distance, copies):
    frame = clinic_frame(400 // copies, copies=copies)
    shuffled = np.random.default_rng(0).permutation(np.arange(400 // copies) % 2)
    frame["outcome"] = np.where(shuffled.repeat(copies), "ill", "well")
    drawing = whole(place_cases(learn(cases_of(frame), Recipe(distance, trees=100))))
    outcomes = frame["outcome"].to_numpy()[drawing.rows]
    for kind in ("relative", "nearest", "threshold"):
        edges = drawing.links(
            kind, 5, drawing.readable_threshold if kind == "threshold" else 0
        ).edges
        assert len(edges) > 300
        assert (outcomes[edges[:, 0]] == outcomes[edges[:, 1]]).mean() == pytest.approx(
            0.5, abs=0.06
        )


def test_the_layout_keeps_groups_together_in_any_order_of_rows(planted):
    frame, grouping, drawing = planted
    labels = grouping.labels[drawing.rows]
    beside = np.argsort(cdist(drawing.places, drawing.places), axis=1)[:, 1]
    assert (labels[beside] == labels).mean() > 0.95
    backwards = whole(place_cases(learn(cases_of(frame[::-1], "none"), Recipe("gower"))))
    np.testing.assert_array_equal(backwards.places, drawing.places)


def test_a_new_patient_is_placed_among_their_kind(planted):
    frame, grouping, drawing = planted
    matcher = grouping.space.matcher
    alike = frame.select_dtypes("number").iloc[7] + 0.02  # an exact copy would be held out
    query = ask(matcher, read_patient(matcher.cases.schema, alike.to_dict()))
    visitor = drawing.visitor(query)
    assert drawing.rows[visitor.nearest[0]] == 7
    beside = drawing.rows[cdist([visitor.place], drawing.places).argmin()]
    assert grouping.labels[beside] == grouping.labels[7]
    assert neighbours_by_group(grouping, query).argmax() + 1 == grouping.labels[7]
    assert (
        drawing.visitor(ask(matcher, "C0007")).place.tolist()
        == drawing.places[drawing.rows == 7][0].tolist()
    )
    assert group_links(grouping).diagonal().min() > 0.9


def test_weak_links_are_dropped_and_too_many_are_counted(planted, monkeypatch):
    drawing = planted[2]
    every = drawing.links("threshold", 0, 0.8)
    assert len(every.edges) == np.triu(drawing.similarities >= 0.8).sum() > 50
    monkeypatch.setattr(scenes, "MOST_LINKS", 50)
    few = drawing.links("threshold", 0, 0.8)
    assert few.found == len(every.edges)
    assert sorted(few.similarities) == sorted(every.similarities)[-50:]


def test_a_thinned_scene_keeps_a_wanted_case_and_every_position(planted):
    drawing = planted[2]
    left_out = np.setdiff1d(drawing.rows, drawing.thinned(20, drawing.rows[:0]).rows)[:1]
    thin = drawing.thinned(20, left_out)
    assert (len(thin.rows), thin.total) == (21, 150)
    np.testing.assert_array_equal(thin.places, drawing.places[np.isin(drawing.rows, thin.rows)])


def test_the_dendrogram_and_the_treemap_hold_the_groups(planted):
    _, grouping, drawing = planted
    cases, labels = grouping.space.matcher.cases, grouping.labels[drawing.rows]
    cut = hierarchy.fcluster(case_tree(grouping, drawing.rows), 3, "maxclust")
    assert len(set(zip(cut, labels, strict=True))) == 3

    tiles = cohort_treemap(grouping, drawing.rows, colouring(cases), each_case=True).data[0]
    names = dict(zip(tiles.ids, tiles.labels, strict=True))
    within = {case: names.get(up) for case, up in zip(tiles.customdata, tiles.parents, strict=True)}
    for case, label in zip(cases.ids, grouping.labels, strict=True):
        assert within[case] == f"<b>Group {label}</b>"
    assert any("&lt;b&gt;&#37;{x}" in hover for hover in tiles.hovertext)


def test_each_row_of_the_heatmap_is_that_cases_own(planted):
    _, grouping, drawing = planted
    matcher = grouping.space.matcher
    cells = cohort_heatmap(grouping, drawing.rows, drawing.similarities, []).data[0]
    rows = np.array([matcher.cases.row_of(case) for case in cells.meta["rows"]])
    np.testing.assert_allclose(cells.z, 1 - matcher.between(rows), atol=1e-6)


def test_a_column_with_many_values_keeps_colours_for_its_commonest():
    places = np.array([*range(20), 17, 17, 4, -1])
    colours = few_colours(labelled("ward", [f"W{n}" for n in range(20)], places))
    assert [colours.of(row).label for row in (17, 4, 19, 23)] == [
        "W17",
        "W4",
        "All other values",
        "Not recorded",
    ]
    assert len({look.colour for look in colours.groups}) == len(colours.groups)


def test_graphml_holds_the_graph_as_drawn(planted):
    _, grouping, drawing = planted
    links = drawing.links("relative", 0, 0.0)
    graph = nx.read_graphml(io.BytesIO(drawn_graphml(grouping, drawing, links)))
    ids = grouping.space.matcher.cases.ids[drawing.rows]
    assert not graph.is_directed()
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, ids[links.edges]))
    assert graph.nodes[ids[0]]["x"] == pytest.approx(drawing.places[0, 0], abs=1e-4)
