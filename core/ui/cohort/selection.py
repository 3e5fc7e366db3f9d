"""Beside the cohort's map: its groups, or whatever is selected in it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from casekin.arrays import Ints
from casekin.cases.display import show
from casekin.cases.wording import outcome_words
from casekin.cohort.characteristics import Characteristics, characterise
from casekin.cohort.grouping import RESAMPLES, Grouping
from casekin.cohort.outcome_table import OutcomeTable, outcome_table, outcome_test
from casekin.cohort.overview import GroupSummary
from casekin.cohort.space import ignores_outcome
from casekin.evidence.wording import cases_text, outcome_title
from casekin.figures.cohort_charts import incidence_figure
from casekin.figures.cohort_marks import group_id
from casekin.tables.export import csv_bytes
from casekin.ui.cohort.state import choices, latest, open_as_patient
from casekin.ui.linked import show_figure
from casekin.ui.text import literal

_STABILITY = (
    f"The groups were sought again in {RESAMPLES} random parts of the cohort. The figure is how "
    "well this group's members and those of its best match overlapped, on average. The distance "
    "itself was not relearned, so new patients may fit the groups less well. "
    "Brackets after an outcome's share hold its 95% interval."
)


def show_groups(grouping: Grouping, summaries: list[GroupSummary], near: Ints | None) -> None:
    """``near`` counts the current patient's closest cases in each group."""
    st.markdown(f"**{len(summaries)} groups**", help=_STABILITY)
    st.caption(grouping.separation_words)
    if near is not None and near.any():
        st.markdown(
            f"◆ {near.max()} of your patient's {near.sum()} closest cases "
            f"are in group {near.argmax() + 1}."
        )
    for group in summaries:
        with st.container(gap=None):
            stability = grouping.stability_words(group.number)
            label = f"**Group {group.number}** · {cases_text(group.cases)} · {stability}"
            if st.button(label, width="stretch"):
                choices().pick(group_id(group.number))
                st.rerun()
            lines = filter(None, (group.description, group.outcomes.headline))
            st.markdown("  \n".join(f":small[{literal(line)}]" for line in lines))
    for note in grouping.notes:
        st.caption(literal(note))


def show_selection(grouping: Grouping, group: GroupSummary | None, selected: list[str]) -> None:
    space, chosen = grouping.space, choices()
    cases = space.matcher.cases
    with st.container(horizontal=True):
        if selected and st.button("Clear selection", icon=":material/close:"):
            chosen.pick()
            st.rerun()
        if group is not None and chosen.opened != group.number and st.button("Open this group"):
            chosen.open(group.number)
            st.rerun()
    if group is not None:
        _show_group(grouping, group)
        return
    rows = np.array([cases.row_of(case) for case in selected])
    if len(rows) == 1:
        _show_case(grouping, int(rows[0]))
        return
    described = latest("described", tuple(selected), lambda: characterise(space, rows))
    st.subheader(f"Your selection: {cases_text(len(rows))}", anchor=False)
    caution = "No test is made, as the cases were picked by hand."
    _show_described(grouping, rows, described, outcome_table(cases, described), caution)


def _show_group(grouping: Grouping, group: GroupSummary) -> None:
    st.subheader(f"Group {group.number}: {cases_text(group.cases)}", anchor=False)
    if grouping.rules:
        st.markdown(literal(group.description))
    st.caption(f"Under resampling: {grouping.stability_words(group.number)}", help=_STABILITY)
    if test := outcome_test(grouping, group.described):
        name, chance = test
        figure = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
        verdict = (
            f"The groups were formed without the outcome. Against the rest: {figure} "
            f"({name} test, not adjusted for looking at several groups)."
        )
    elif ignores_outcome(grouping.space.matcher):
        verdict = "There are too few patients for a test."
    elif "none" in grouping.space.matcher.distance.outcomes:
        verdict = "No test is made: the outcome or your own weights may have shaped the groups."
    else:
        verdict = (
            "The outcome helped to form the groups, so a difference is expected and not tested."
        )
    _show_described(
        grouping, grouping.members(group.number), group.described, group.outcomes, verdict
    )


def _show_described(
    grouping: Grouping, rows: Ints, described: Characteristics, outcomes: OutcomeTable, verdict: str
) -> None:
    cases = grouping.space.matcher.cases
    if cases.schema.with_role("patient"):
        st.caption(
            f"{len(described.here):,} patients, against the {len(described.rest):,} with no case "
            "here. Each counts once, by one of their cases drawn by lot."
        )
    if outcomes.lines:
        _show_against_rest("What happened", outcomes.lines)
        shares = "a 95% interval" if cases.target.kind != "number" else "the middle half"
        st.caption(f"In brackets: {shares}. {literal(verdict)}")
    if outcomes.curves:
        figure = incidence_figure(outcomes.curves, outcome_title(cases))
        show_figure(figure, key="cohort-outcomes", alt="Survival of these patients and of the rest")
    if described.traits:
        _show_against_rest(
            "What sets them apart", [(t.title, t.here, t.rest) for t in described.traits]
        )
        st.caption("The largest differences first. Numbers are medians, with the middle half.")
    if described.typical is not None:
        typical = cases.ids[described.typical]
        if st.button(f"Open the most typical case, {literal(typical)}", icon=":material/person:"):
            open_as_patient(typical)
    st.download_button(
        "These cases (CSV)",
        lambda: csv_bytes(grouping.to_frame().take(rows)),
        "selection.csv",
        on_click="ignore",
        icon=":material/download:",
    )


def _show_against_rest(title: str, lines: Sequence[tuple[str, str, str]]) -> None:
    def figure(text: str) -> str:
        main, bracket, rest = text.partition(" (")
        return f":small[{literal(main)}]" + (
            f"  \n:small[:gray[({literal(rest)}]]" if bracket else ""
        )

    cells = [(f":small[{literal(what)}]", figure(here), figure(rest)) for what, here, rest in lines]
    table = pd.DataFrame(cells, columns=[f"**{title}**", "Here", "The rest"])
    st.table(table, border="horizontal", hide_index=True)


def _show_case(grouping: Grouping, row: int) -> None:
    cases = grouping.space.matcher.cases
    st.subheader(f"Case {literal(cases.ids[row])}", anchor=False)
    outcome = outcome_words(cases, np.array([row]))[0]
    group = f"Group {grouping.labels[row]}" if grouping.labels[row] else "In no group"
    st.markdown(f"{group}. Outcome: {literal(outcome)}" if outcome else group)
    if st.button("Open on the Patient page", type="primary", icon=":material/person:"):
        open_as_patient(cases.ids[row])
    values = cases.frame.iloc[row]
    lines = [(c.title, show(c, values[c.name]) or "not recorded") for c in cases.schema.columns]
    st.dataframe(pd.DataFrame(lines, columns=["Column", "Value"]), hide_index=True, row_height=28)
