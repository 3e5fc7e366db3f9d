"""The controls above the cohort's map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.cohort.drawing import Drawing, GraphKind
from casekin.cohort.grouping import METHODS, Grouping, survey
from casekin.cohort.overview import GroupSummary, summarise_groups
from casekin.cohort.space import CaseSpace
from casekin.errors import CasekinError
from casekin.figures.cohort_marks import by_group, few_colours
from casekin.figures.colouring import Colouring, colouring
from casekin.progress import Progress
from casekin.ui.cohort.state import awaited, choices, latest
from casekin.ui.text import literal

_METHOD_NAMES = {"hierarchy": "Hierarchy", "network": "Network", "rules": "Readable rules"}
_METHOD_HELP = (
    "**Hierarchy** joins cases that resemble the same other cases. **Network** cuts the graph of "
    "neighbours where it is thinnest. **Readable rules** uses a few cut-offs on your columns."
)
_GRAPH_NAMES: dict[GraphKind, str] = {
    "relative": "Relative neighbourhood",
    "nearest": "Nearest few",
    "threshold": "All above a similarity",
}
_OUTCOME, _GROUP = 0, 1  # beside the columns' names among the colours


@dataclass(frozen=True)
class LinkChoice:
    kind: GraphKind
    k: int
    least: float


def choose_method() -> None:
    chosen = choices()
    method = st.selectbox(
        "Groups by",
        METHODS,
        METHODS.index(chosen.method),
        format_func=_METHOD_NAMES.__getitem__,
        help=_METHOD_HELP,
        key="cohort-method",
    )
    if method != chosen.method:
        chosen.method, chosen.count = method, None
        chosen.open(None)


def choose_grouping(space: CaseSpace, place: DeltaGenerator) -> tuple[Grouping, list[GroupSummary]]:
    chosen = choices()
    method = chosen.method
    surveyed = awaited(
        f"survey-{method}", (), "Finding groups", lambda done: survey(space, method, None, done)
    )
    counts, suggested = list(surveyed.partitions), surveyed.suggested
    count = place.selectbox(
        "Number of groups",
        counts,
        counts.index(chosen.count or suggested),
        format_func=lambda count: f"{count} (suggested)" if count == suggested else str(count),
        key=f"cohort-count-{method}",
    )
    if count != (chosen.count or suggested):
        chosen.count = count
        chosen.open(None)

    def describe(progress: Progress) -> tuple[Grouping, list[GroupSummary]]:
        grouping = surveyed.grouping(count)
        return grouping, summarise_groups(grouping, progress)

    return awaited("grouping", (method, count), "Describing the groups", describe)


def choose_colours(grouping: Grouping) -> Colouring:
    cases = grouping.space.matcher.cases
    titles: dict[str | int, str] = {_OUTCOME: "Outcome"} if cases.schema.outcome else {}
    titles[_GROUP] = "Group"
    titles.update(_column_titles(cases).items())
    by = st.selectbox("Colour by", titles, format_func=titles.__getitem__, **_kept("colour"))
    if by == _GROUP:
        return latest("colours", grouping, lambda: by_group(grouping))
    return latest(
        "colours", by, lambda: few_colours(colouring(cases, by if isinstance(by, str) else None))
    )


def find_case(grouping: Grouping) -> None:
    """Selects the case, and opens its group if it might not be drawn otherwise."""

    def find() -> None:
        case_id, space = st.session_state["cohort-find"].strip(), grouping.space
        if not case_id:
            return
        try:
            number = int(grouping.labels[space.matcher.cases.row_of(case_id)])
        except CasekinError as error:
            st.session_state["cohort-not-found"] = str(error)
        else:
            choices().open(None if space.whole or not number else number, case_id)

    st.text_input("Find a case", placeholder="Its id", key="cohort-find", on_change=find)
    if message := st.session_state.pop("cohort-not-found", None):
        st.caption(f":red[{literal(message)}]")


def choose_filter(cases: CaseBase) -> tuple[Bools, str]:
    """The cases to draw, and the filter in words; empty if there is none."""
    everyone = np.ones(len(cases), dtype=bool), ""
    titles = _column_titles(cases)
    name = st.selectbox(
        "Show only cases by",
        titles,
        None,
        format_func=titles.__getitem__,
        placeholder="Choose a column",
        **_kept("filter"),
    )
    if name is None:
        return everyone
    values = cases.frame[name]
    if cases.schema.by_name[name].kind == "number":
        with st.container(horizontal=True):
            low, high = (
                st.number_input(end, value=None, format="%g", **_kept(f"{end}-{name}"))
                for end in ("From", "To")
            )
        limits = [
            f"{word} {end:g}" for word, end in (("from", low), ("to", high)) if end is not None
        ]
        within = values.between(-np.inf if low is None else low, np.inf if high is None else high)
        return (within.to_numpy(), " ".join([titles[name], *limits])) if limits else everyone
    bands = latest("bands", name, lambda: colouring(cases, name))
    wanted = st.multiselect(
        "With the values",
        np.unique(bands.places).tolist(),
        format_func=lambda place: bands.groups[place].label,
        **_kept(f"values-{name}"),
    )
    labels = ", ".join(bands.groups[place].label for place in wanted)
    return (np.isin(bands.places, wanted), f"{titles[name]}: {labels}") if wanted else everyone


def choose_links(drawing: Drawing) -> LinkChoice:
    kind = st.radio("Links", _GRAPH_NAMES, format_func=_GRAPH_NAMES.__getitem__, **_kept("links"))
    k = st.slider("Links from each case", 1, 10, 3, **_kept("k")) if kind == "nearest" else 0
    usual = drawing.readable_threshold if kind == "threshold" else 0.0
    least = st.slider("Least similarity", 0.0, 1.0, usual, 0.01, **_kept(f"least-{kind}"))
    return LinkChoice(kind, k, least)


def _kept(name: str) -> dict[str, Any]:
    """The control keeps its value while a progress bar stands in its place."""
    return {"key": f"cohort-{name}", "persist_state": "page"}


def _column_titles(cases: CaseBase) -> dict[str, str]:
    return {
        column.name: column.title
        for column in cases.schema.columns
        if column.role not in ("id", "patient")
    }
