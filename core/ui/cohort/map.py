"""The cohort's three linked views, with its groups or the selection beside them."""

import numpy as np
import streamlit as st

from casekin.arrays import Ints
from casekin.cases.conditions import meeting
from casekin.cohort.drawing import Drawing, Links, arrange, neighbours_by_group
from casekin.cohort.graphml import drawn_graphml
from casekin.cohort.grouping import Grouping
from casekin.cohort.overview import summarise_groups
from casekin.cohort.space import CaseSpace
from casekin.errors import CasekinError
from casekin.evidence.wording import together
from casekin.figures.cohort_marks import group_id
from casekin.retrieval.asking import ask
from casekin.retrieval.queries import Queries
from casekin.tables.export import csv_bytes
from casekin.ui.cohort import controls
from casekin.ui.cohort.conditions import choose_conditions, chosen_conditions
from casekin.ui.cohort.panels import MOST_DETAILED, CohortPicture, draw_cases, draw_groups
from casekin.ui.cohort.selection import Rail
from casekin.ui.cohort.state import ALL_GROUPS, awaited, latest, place
from casekin.ui.downloads import download_button
from casekin.ui.gate import fragment
from casekin.ui.horizon import ask_horizon
from casekin.ui.linked import show_linked
from casekin.ui.state import workspace
from casekin.ui.text import literal


def show_map(space: CaseSpace, *, asking: bool = True) -> None:
    """It draws the cases that meet the conditions. ``asking`` offers to change those."""
    cases, chosen = space.matcher.cases, place()
    horizon = workspace().horizon
    widths = [3, 3, 3, *([] if horizon is None or not asking else [2.4]), 2.6, 3, 2]
    bar = st.columns(widths, vertical_alignment="bottom")
    with bar[0]:
        controls.choose_method()
    grouping = controls.choose_grouping(space, bar[1])
    with bar[2]:
        colours = controls.choose_colours(grouping, horizon)
    with bar[3]:
        if asking:
            ask_horizon(workspace())
    with bar[-3]:
        controls.find_case(grouping)
    more = bar[-2].popover("Filter and links" if asking else "Links", width="stretch")
    if asking:
        with more:
            choose_conditions(cases)
    passing = meeting(cases, chosen_conditions())[0]
    filtered_by = together([one.told(cases.schema) for one in chosen_conditions()])

    rows = grouping.members(chosen.opened) if chosen.opened else space.rows
    rows = rows[passing[rows]]
    _show_place(grouping, len(rows), filtered_by)
    if not len(rows):
        st.info("No case is left to draw. Remove a condition under **Filter and links**.")
        return

    summaries = awaited(
        "summaries",
        (grouping, passing.tobytes()),
        "Describing the groups",
        lambda done: summarise_groups(grouping, passing, done),
    )
    rail = Rail(grouping, summaries, passing, filtered_by, horizon)
    query = _patient_query(space)
    keep = np.flatnonzero(np.isin(cases.ids, chosen.sought))
    of_groups = len(rows) > len(space.core) and chosen.opened is None
    drawing = _drawing(space, rows, keep, MOST_DETAILED if of_groups else None)
    key = grouping, drawing, colours, horizon, workspace().patient, tuple(keep)
    if of_groups:
        links = None
        picture = latest(
            "picture", key, lambda: draw_groups(grouping, drawing, rows, colours, horizon, query)
        )
    else:
        with more:
            wanted = controls.choose_links(drawing)
        links = drawn = latest(
            "links", (drawing, wanted), lambda: drawing.links(wanted.kind, wanted.k, wanted.least)
        )
        picture = latest(
            "picture",
            (*key, wanted),
            lambda: draw_cases(
                grouping, drawing, rows, drawn, wanted, colours, horizon, query, keep
            ),
        )
    with bar[-1].popover("Export", width="stretch"):
        _offer_exports(rail, drawing, links)
    _show_views(rail, picture, query)


@fragment
def _show_views(rail: Rail, picture: CohortPicture, query: Queries | None) -> None:
    chosen = place()
    views, beside = st.columns([2.15, 1])
    with views:
        selected = show_linked(
            picture.panels,
            key=f"cohort-views-{chosen.turn}",
            table=picture.table,
            among=picture.ids,
            members=picture.members,
            initial=chosen.selected,
            on_select=chosen.select,
        )
    groups = {group_id(summary.number): summary for summary in rail.summaries}
    first = selected[0] if selected else group_id(chosen.opened or ALL_GROUPS)
    if selected and first in groups and picture.of_groups:
        chosen.open(groups[first].number)
        st.rerun()
    with beside, st.container(key="rail-cohort"):
        if first in groups:
            rail.show_group(groups[first], bool(selected))
        elif first in picture.members:
            rail.show_cases(picture.members[first], f"Subgroup {first.split()[-1]}")
        elif selected:
            rail.show_cases(selected, "Your selection")
        else:
            rail.show_groups(_patients_neighbours(rail.grouping, query))


def _patients_neighbours(grouping: Grouping, query: Queries | None) -> Ints | None:
    if query is None:
        return None
    key = grouping, workspace().patient
    return latest("near", key, lambda: neighbours_by_group(grouping, query))


def _show_place(grouping: Grouping, count: int, filtered_by: str) -> None:
    """Says which cases are drawn, unless it is simply all of them."""
    chosen, space = place(), grouping.space
    if space.whole and chosen.opened is None and not filtered_by:
        return
    which = f"Group {chosen.opened}" if chosen.opened else "All groups"
    which += f", {literal(filtered_by)}" if filtered_by else ""
    total = len(space.matcher.cases)
    share = f"{count:,} of {total:,}" if count < total else f"{total:,}"
    with st.container(horizontal=True, vertical_alignment="center"):
        if chosen.opened is not None:
            st.button(
                "All groups", icon=":material/arrow_back:", on_click=chosen.open, args=(None,)
            )
        st.markdown(f"**{which}**: {share} cases")
        if chosen.opened is None and count > len(space.core):
            st.button("Draw a sample of cases", on_click=chosen.open, args=(ALL_GROUPS,))


def _drawing(space: CaseSpace, rows: Ints, keep: Ints, most: int | None) -> Drawing:
    """A cohort that is drawn whole is laid out once, so that no case moves under a filter."""
    title = "Drawing the map"
    if space.whole:
        whole = awaited(
            "drawing", (), title, lambda done: arrange(space, space.rows, keep, None, done)
        )
        return latest("part", rows.tobytes(), lambda: whole.only(rows))
    which = rows.tobytes(), keep.tobytes(), most
    return awaited("drawing", which, title, lambda done: arrange(space, rows, keep, most, done))


def _patient_query(space: CaseSpace) -> Queries | None:
    patient = workspace().patient
    try:
        return None if patient is None else ask(space.matcher, patient)
    except CasekinError:  # a blank patient has no place; the Patient page says why
        return None


def _offer_exports(rail: Rail, drawing: Drawing, links: Links | None) -> None:
    grouping, rows = rail.grouping, np.flatnonzero(rail.passing)
    label = "Groups, as filtered (CSV)" if rail.filtered_by else "Groups (CSV)"
    download_button(label, lambda: csv_bytes(grouping.with_values(rows)), "groups.csv")
    if links is None:
        st.caption("Open a group, or draw a sample of cases, to export its graph.")
    else:
        download_button(
            "Graph as drawn (GraphML)",
            lambda: drawn_graphml(grouping, drawing, links),
            "cohort.graphml",
        )
