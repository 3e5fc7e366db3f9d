"""A question about a group: how many meet some conditions, and what happened to them."""

import pandas as pd
import streamlit as st

from casekin.answer.group import Group
from casekin.answer.sections import Section
from casekin.answer.shareable import Shareable
from casekin.cases.derived.base import free_name
from casekin.cases.named_outcomes import first_timed
from casekin.cohort.browsing import exported
from casekin.errors import CasekinError
from casekin.report.group import render_group, render_shareable, risk_curves
from casekin.retrieval.matcher import Matcher
from casekin.tables.export import csv_bytes
from casekin.ui.cohort.conditions import choose_conditions, chosen_conditions
from casekin.ui.cohort.state import latest
from casekin.ui.downloads import download_button
from casekin.ui.horizon import ask_horizon
from casekin.ui.linked import show_figure
from casekin.ui.state import workspace
from casekin.ui.text import literal

_SHARING = "No id, no single case and no count from 1 to 10."


def show_question(matcher: Matcher) -> bool:
    """False if no case meets the conditions."""
    work, cases = workspace(), matcher.cases
    choose_conditions(cases)
    basis, conditions, horizon = work.basis, chosen_conditions(), work.question.horizon
    group = latest(
        "group",
        (conditions, horizon, basis),
        lambda: Group(cases, conditions, lambda: basis.studies, horizon),
    )
    if not len(group.rows):
        return False
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.markdown(f"**{literal(group.title)}:** {group.count_words}")
        ask_horizon(work, first_timed(cases))
        with st.popover("Download", icon=":material/download:"):
            _offer_downloads(group, matcher)
    for notice in group.notices:
        st.warning(literal(notice.text))

    left, right = st.columns(2, gap="medium")
    with left:
        curves = risk_curves(group)
        for name, section in group.outcome_sections.items():
            _show_section(section)
            if name in curves:
                show_figure(curves[name].figure, key=f"group-risk-{name}", alt=curves[name].title)
    with right:
        for section in group.compared.sections() if group.compared else ():
            _show_section(section)
        _show_section(group.characteristics_section, scrolling=True)
    st.subheader("These cases in three pictures", anchor=False)
    return True


def _show_section(section: Section, *, scrolling: bool = False) -> None:
    st.markdown(f"**{literal(section.title)}**")
    header = [name or "What" for name in section.header]
    if section.lines and scrolling:
        table = pd.DataFrame(section.lines, columns=header)
        st.dataframe(
            table,
            hide_index=True,
            row_height=28,
            height="content" if len(table) < 17 else 480,
            alt=section.title,
        )
    elif section.lines:
        cells = [[f":small[{literal(c)}]" if c else "" for c in line] for line in section.lines]
        table = pd.DataFrame(cells, columns=list(map(literal, header)))
        st.table(table, border="horizontal", hide_index=True)
    for note in filter(None, section.notes):
        st.caption(literal(note))


def _offer_downloads(group: Group, matcher: Matcher) -> None:
    def rows() -> bytes:
        table = exported(group.cases, group.rows)
        if not group.cases.has_ids:
            table.insert(0, free_name("id", table.columns), table.index)
        return csv_bytes(table)

    download_button("The group's cases (CSV)", rows, "group.csv", "text/csv")
    download_button(
        "Report on the group", lambda: render_group(group, matcher), "group.html", "text/html"
    )
    try:
        summary = Shareable(group)
    except CasekinError as error:
        st.caption(literal(error.text))
    else:
        label = "Summary to share outside"
        download_button(label, lambda: render_shareable(summary), "summary.html", "text/html")
        st.caption(_SHARING)
