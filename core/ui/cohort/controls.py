"""The controls above the cohort's map."""

from dataclasses import dataclass

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.conditions import meeting
from casekin.cohort.drawing import Drawing, GraphKind
from casekin.cohort.grouping import METHODS, Grouping, survey
from casekin.cohort.space import CaseSpace
from casekin.errors import CasekinError
from casekin.figures.cohort_marks import by_group, few_colours
from casekin.figures.colouring import Colouring, colouring
from casekin.ui.cohort.conditions import chosen_conditions
from casekin.ui.cohort.state import awaited, kept, latest, place
from casekin.ui.internals import DeltaGenerator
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
    chosen = place()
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


def choose_grouping(space: CaseSpace, where: DeltaGenerator) -> Grouping:
    chosen = place()
    method = chosen.method
    surveyed = awaited(
        f"survey-{method}", (), "Finding groups", lambda done: survey(space, method, None, done)
    )
    counts, suggested = list(surveyed.partitions), surveyed.suggested
    count = where.selectbox(
        "Number of groups",
        counts,
        counts.index(chosen.count or suggested),
        format_func=lambda count: f"{count} (suggested)" if count == suggested else str(count),
        key=f"cohort-count-{method}",
    )
    if count != (chosen.count or suggested):
        chosen.count = count
        chosen.open(None)

    return latest("grouping", (method, count), lambda: surveyed.grouping(count))


def choose_colours(grouping: Grouping, horizon: float | None) -> Colouring:
    cases = grouping.space.matcher.cases
    titles: dict[str | int, str] = {_OUTCOME: "Outcome"} if cases.schema.outcome else {}
    titles[_GROUP] = "Group"
    titles.update(_column_titles(cases).items())
    by = st.selectbox(
        "Colour by",
        titles,
        format_func=titles.__getitem__,
        **kept("colour", next(iter(titles)), titles),
    )
    if by == _GROUP:
        return latest("colours", grouping, lambda: by_group(grouping))
    name = by if isinstance(by, str) else None
    return latest("colours", (by, horizon), lambda: few_colours(colouring(cases, name, horizon)))


def find_case(grouping: Grouping) -> None:
    """Selects the case, and opens its group if it might not be drawn otherwise.

    If it can't be shown, the user is told why and the selection stays.
    """

    def find() -> None:
        case_id, space = st.session_state["cohort-find"].strip(), grouping.space
        cases = space.matcher.cases
        if not case_id:
            return
        try:
            row = cases.row_of(case_id)
        except CasekinError as error:
            st.session_state["cohort-not-found"] = error.text
            return
        failed = [one for one in chosen_conditions() if not meeting(cases, [one])[0][row]]
        if failed:
            st.session_state["cohort-not-found"] = (
                f"Case {case_id} is hidden by the condition “{failed[0].told(cases.schema)}”. "
                "Remove that to see it."
            )
        elif not (number := int(grouping.labels[row])):
            st.session_state["cohort-not-found"] = f"Case {case_id} has no value to draw it by."
        else:
            place().open(None if space.whole else number, case_id)

    st.text_input("Find a case", placeholder="Its id", key="cohort-find", on_change=find)
    if message := st.session_state.pop("cohort-not-found", None):
        st.caption(f":red[{literal(message)}]")


def choose_links(drawing: Drawing) -> LinkChoice:
    kind = st.radio(
        "Links", _GRAPH_NAMES, format_func=_GRAPH_NAMES.__getitem__, **kept("links", "relative")
    )
    k = st.slider("Links from each case", 1, 10, **kept("k", 3)) if kind == "nearest" else 0
    usual = drawing.readable_threshold if kind == "threshold" else 0.0
    least = st.slider("Least similarity", 0.0, 1.0, step=0.01, **kept(f"least-{kind}", usual))
    return LinkChoice(kind, k, least)


def _column_titles(cases: CaseBase) -> dict[str, str]:
    return {
        column.name: column.title
        for column in cases.schema.columns
        if column.role not in ("id", "patient")
    }
