"""The settings of the three views."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import streamlit as st

from casekin.arrays import Bools, Ints
from casekin.cases.casebase import CaseBase
from casekin.cohort.branches import Branch, by_diagnosis
from casekin.cohort.surroundings import Surroundings
from casekin.evidence.explain.case_lines import diagnosis_column
from casekin.figures import counted_graph, graph, heatmap, treemap
from casekin.figures.colouring import Colouring, colouring
from casekin.figures.scene import Scene, score
from casekin.project.workspace import Workspace
from casekin.ui.linked import Panel

CLOSEST_ONLY = "closest-only"
_MOST_SHOWN = 100
_MOST_GROUPS = 50
# Options are places in the schema, so that no column's name can be mistaken for these.
_OUTCOME, _CLUSTERS, _DIAGNOSIS = -1, -2, -3
_GRAPHS: dict[Literal["relative", "nearest", "threshold"], str] = {
    "relative": "Relative neighbourhood: no third case is closer to both",
    "nearest": "Nearest: an arrow from each case to its closest",
    "threshold": "Threshold: all pairs above a similarity",
}
_ORDERS: dict[heatmap.Order, str] = {
    "similarity": "Most similar first",
    "clusters": "Like cases together",
    "colour": "By colour",
}


def ask_count(workspace: Workspace) -> None:
    st.session_state["shown"] = workspace.question.k
    st.popover("How many", size="small").slider(
        "Similar cases to show",
        1,
        _MOST_SHOWN,
        key="shown",
        on_change=lambda: workspace.ask(k=st.session_state["shown"]),
    )


@dataclass(frozen=True, eq=False)
class Controls:
    """Each ``ask`` draws one button of the bar above the views, and gives what it sets."""

    workspace: Workspace
    scene: Scene

    @property
    def _cases(self) -> CaseBase:
        return self.scene.matcher.cases

    @property
    def _around(self) -> Surroundings:
        return self.workspace.answer.surroundings

    def ask_closest_only(self) -> bool:
        return st.toggle("Closest only", key=CLOSEST_ONLY, persist_state="session")

    def ask_colours(self) -> Colouring:
        with st.popover("Colour", size="small"):
            place = st.selectbox(
                "Colour all views by",
                [_OUTCOME, *self._columns()],
                format_func=self._title,
                key=self._key("colour"),
                persist_state="session",
            )
        return self.groups(place)

    def ask_graph(self, colours: Colouring, closest_only: bool) -> Panel:
        scene, around = self.scene, self._around
        drawn = scene if closest_only else around
        with st.popover("Graph", size="small"):
            kind = st.radio("Lines", list(_GRAPHS), format_func=_GRAPHS.__getitem__, key="lines")
            nearest = st.slider("Arrows from each case", 1, 5, 2) if kind == "nearest" else 2
            least = st.number_input(
                "Least similarity for a line", 0.0, 1.0, None, 0.05, placeholder="automatic"
            )
            kept = self._ask_kept(drawn.near.rows)
        caption = graph.CAPTION if closest_only else counted_graph.caption(around)
        if kind == "threshold" and least is None:
            least = graph.usual_threshold(drawn.apart)
        if least:
            caption += f" Only similarities from {score(least)} are drawn."
        if not kept.all():
            caption += f" {(~kept).sum()} of {len(kept)} cases are filtered out, and faded."
        joining = graph.Joining(kind, nearest, least)
        if closest_only:
            shown = (scene.matcher, scene.query, scene.near)
            figure = graph.graph_figure(*shown, colours=colours, joining=joining, kept=kept)
        else:
            figure = counted_graph.counted_graph_figure(around, colours, joining=joining, kept=kept)
        return Panel("Neighbourhood graph", figure, caption)

    def ask_treemap(self, colours: Colouring, closest_only: bool) -> Panel:
        scene, around = self.scene, self._around
        closest_only = closest_only or not around.shows_outcomes
        diagnosis = [_DIAGNOSIS] * (diagnosis_column(self._cases) is not None)
        with st.popover("Treemap", size="small"):
            places = st.multiselect(
                "Group the tiles by",
                [_OUTCOME, _CLUSTERS, *diagnosis, *self._columns()],
                format_func=self._title,
                max_selections=3,
                select_all=False,
                placeholder="Whatever says most",
                key=self._key("nesting"),
                persist_state="session",
            )
        if closest_only:
            usual = [_OUTCOME if self._cases.schema.outcome else _CLUSTERS]
            branches = self._branches(scene, places or usual)
            shown = (scene.matcher, scene.query, scene.near)
            figure = treemap.treemap_figure(*shown, colours=colours, branches=branches)
            return Panel("Treemap", figure, treemap.CAPTION)
        if places:
            branches, caption = self._branches(around, places), treemap.chosen_caption(around)
        else:
            branches, caption = treemap.usual_branches(around, self.groups())
        return Panel("Treemap", treemap.counted_treemap_figure(around, colours, branches), caption)

    def ask_heatmap(self, colours: Colouring) -> Panel:
        scene = self.scene
        shown = (scene.matcher, scene.query, scene.near)
        with st.popover("Heatmap", size="small"):
            matrix = st.radio("Show the cases against", ["Features", "Each other"]) != "Features"
            order = st.selectbox("Order", list(_ORDERS), int(matrix), _ORDERS.__getitem__)
            if matrix:
                figure = heatmap.matrix_figure(*shown, colours=colours, order=order)
                return Panel("Heatmap", figure, heatmap.MATRIX_CAPTION, wide=True)
            width = len(scene.matcher.ranked)
            most = st.slider("How many features", 1, 60, heatmap.FEATURES_SHOWN)
            picked = st.multiselect(
                "Or only these",
                scene.matcher.encoding.fields.tolist(),
                format_func=lambda feature: scene.column(feature).title,
                max_selections=60,
                select_all=False,
                key=self._key("features"),
            )
        features = np.array(picked) if picked else scene.features(most)
        figure = heatmap.heatmap_figure(*shown, colours=colours, features=features, order=order)
        part = f" {len(features)} of {width:,} features are shown." if len(features) < width else ""
        return Panel("Heatmap", figure, heatmap.caption(figure) + part, wide=True)

    def groups(self, place: int = _OUTCOME) -> Colouring:
        name = None if place == _OUTCOME else self._cases.schema.columns[place].name
        chosen = self._cases, name, self.workspace.answer.horizon
        whole = self.workspace.cached(("colouring", *chosen), lambda: colouring(*chosen))
        return whole.among(self._around.near.rows)

    def _branches(self, drawn: Scene | Surroundings, places: list[int]) -> Sequence[Branch]:
        """The diagnosis has levels of its own, and so stands alone."""
        matcher, query, rows = drawn.matcher, drawn.query, drawn.near.rows
        if _DIAGNOSIS in places:
            return by_diagnosis(matcher, query, rows)
        levels, own = [], []
        for place in places:
            clustered = place == _CLUSTERS
            levels.append(
                treemap.clusters(matcher, rows, drawn.apart) if clustered else self.groups(place)
            )
            name = self._cases.schema.columns[place].name if place >= 0 else ""
            own.append(treemap.patient_group(matcher, query, name, levels[-1]))
        return treemap.nested(rows, levels, own)

    def _ask_kept(self, rows: Ints) -> Bools:
        place = st.selectbox(
            "Filter the cases by",
            [_OUTCOME, *self._columns()],
            None,
            self._title,
            key=self._key("filter"),
            placeholder="No filter",
        )
        if place is None:
            return np.ones(len(rows), dtype=bool)
        groups = self.groups(place)
        labels = [group.label for group in groups.groups]
        wanted = st.multiselect("Keep", labels, key=self._key(f"keep-{place}"), placeholder="All")
        return np.array([not wanted or groups.of(row).label in wanted for row in rows])

    def _columns(self) -> list[int]:
        """Those that fall into few enough groups to tell apart."""
        return [
            place
            for place, column in enumerate(self._cases.schema.columns)
            if column.kind != "text"
            and not column.encoded
            and column.role not in ("id", "patient")
            and len(column.categories) <= _MOST_GROUPS
        ]

    def _title(self, place: int) -> str:
        if place >= 0:
            return self._cases.schema.columns[place].title
        if place == _CLUSTERS:
            return "Clusters of like cases"
        if place == _DIAGNOSIS:
            return "The diagnosis, alone"
        return "The outcome" if self._cases.schema.outcome else "Nothing"

    def _key(self, name: str) -> str:
        """A choice of column holds for one cohort only."""
        return f"{name}-{id(self._cases.schema)}"
