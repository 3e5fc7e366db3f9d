import io

import networkx as nx
import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from casekin.cases.queries import read_patient
from casekin.cohort import scene as scenes
from casekin.cohort.atlas import chart
from casekin.cohort.graphml import scene_graphml
from casekin.cohort.scene import group_links, neighbours_by_group, stage
from casekin.cohort.trees import case_tree
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.figures.cohort_heatmap import cohort_heatmap
from casekin.figures.cohort_marks import few_colours
from casekin.figures.cohort_treemap import cohort_treemap
from casekin.figures.colouring import colouring, labelled
from casekin.retrieval.asking import ask
from casekin.retrieval.matcher import learn
from tests.cohort.planted import grouped, planted_frame
from tests.cohorts import cases_of, clinic_frame


def whole(atlas):
    return stage(atlas, atlas.rows, atlas.rows[:0])


@pytest.fixture(scope="module")
def planted():
    frame = planted_frame(150)[0].drop(columns=["sex", "site"])
    frame.loc[0, "case_id"] = "<b>%{x}"
    grouping = grouped(cases_of(frame, "none"), count=3)
    return frame, grouping, whole(grouping.atlas)


@pytest.mark.parametrize(("distance", "copies"), [(default_distance("class"), 1), ("forest", 2)])
def test_with_shuffled_outcomes_edges_join_the_same_outcome_at_the_chance_rate(distance, copies):
    frame = clinic_frame(400 // copies, copies=copies)
    shuffled = np.random.default_rng(0).permutation(np.arange(400 // copies) % 2)
    frame["outcome"] = np.where(shuffled.repeat(copies), "ill", "well")
    scene = whole(chart(learn(cases_of(frame), Recipe(distance, trees=100))))
    outcomes = frame["outcome"].to_numpy()[scene.rows]
    for kind in ("relative", "nearest", "threshold"):
        edges = scene.links(kind, 5, scene.readable_threshold if kind == "threshold" else 0).edges
        assert len(edges) > 300
        assert (outcomes[edges[:, 0]] == outcomes[edges[:, 1]]).mean() == pytest.approx(
            0.5, abs=0.06
        )


def test_the_layout_keeps_groups_together_in_any_order_of_rows(planted):
    frame, grouping, scene = planted
    labels = grouping.labels[scene.rows]
    beside = np.argsort(cdist(scene.places, scene.places), axis=1)[:, 1]
    assert (labels[beside] == labels).mean() > 0.95
    backwards = whole(chart(learn(cases_of(frame[::-1], "none"), Recipe("gower"))))
    np.testing.assert_array_equal(backwards.places, scene.places)


def test_a_new_patient_is_placed_among_their_kind(planted):
    frame, grouping, scene = planted
    matcher = grouping.atlas.matcher
    query = ask(matcher, read_patient(matcher.cases.schema, frame.iloc[7, 1:].to_dict()))
    visitor = scene.visitor(query)
    assert scene.rows[visitor.nearest[0]] == 7
    beside = scene.rows[cdist([visitor.place], scene.places).argmin()]
    assert grouping.labels[beside] == grouping.labels[7]
    assert neighbours_by_group(grouping, query).argmax() + 1 == grouping.labels[7]
    assert (
        scene.visitor(ask(matcher, "C0007")).place.tolist()
        == scene.places[scene.rows == 7][0].tolist()
    )
    assert group_links(grouping).diagonal().min() > 0.9


def test_weak_links_are_dropped_and_too_many_are_counted(planted, monkeypatch):
    scene = planted[2]
    every = scene.links("threshold", 0, 0.8)
    assert len(every.edges) == np.triu(scene.similarities >= 0.8).sum() > 50
    monkeypatch.setattr(scenes, "MOST_LINKS", 50)
    few = scene.links("threshold", 0, 0.8)
    assert few.found == len(every.edges)
    assert sorted(few.similarities) == sorted(every.similarities)[-50:]


def test_a_thinned_scene_keeps_a_wanted_case_and_every_position(planted):
    scene = planted[2]
    left_out = np.setdiff1d(scene.rows, scene.thinned(20, scene.rows[:0]).rows)[:1]
    thin = scene.thinned(20, left_out)
    assert (len(thin.rows), thin.total) == (21, 150)
    np.testing.assert_array_equal(thin.places, scene.places[np.isin(scene.rows, thin.rows)])


def test_the_dendrogram_and_the_treemap_hold_the_groups(planted):
    _, grouping, scene = planted
    cases, labels = grouping.atlas.matcher.cases, grouping.labels[scene.rows]
    cut = hierarchy.fcluster(case_tree(grouping, scene.rows), 3, "maxclust")
    assert len(set(zip(cut, labels, strict=True))) == 3

    tiles = cohort_treemap(grouping, scene.rows, colouring(cases), each_case=True).data[0]
    names = dict(zip(tiles.ids, tiles.labels, strict=True))
    within = {case: names.get(up) for case, up in zip(tiles.customdata, tiles.parents, strict=True)}
    for case, label in zip(cases.ids, grouping.labels, strict=True):
        assert within[case] == f"<b>Group {label}</b>"
    assert any("&lt;b&gt;&#37;{x}" in hover for hover in tiles.hovertext)


def test_each_row_of_the_heatmap_is_that_cases_own(planted):
    _, grouping, scene = planted
    matcher = grouping.atlas.matcher
    cells = cohort_heatmap(grouping, scene.rows, scene.similarities, []).data[0]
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
    _, grouping, scene = planted
    links = scene.links("relative", 0, 0.0)
    graph = nx.read_graphml(io.BytesIO(scene_graphml(grouping, scene, links)))
    ids = grouping.atlas.matcher.cases.ids[scene.rows]
    assert not graph.is_directed()
    assert set(map(frozenset, graph.edges)) == set(map(frozenset, ids[links.edges]))
    assert graph.nodes[ids[0]]["x"] == pytest.approx(scene.places[0, 0], abs=1e-4)
