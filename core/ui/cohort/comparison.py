"""The learned distance beside another."""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from casekin.cases.wording import outcome_words
from casekin.cohort.agreement import LISTED, Agreement, compare_distances
from casekin.distances.registry import offered
from casekin.figures.cohort_charts import reliance_figure, shared_figure
from casekin.progress import Progress, part
from casekin.retrieval.matcher import Matcher, learn
from casekin.ui.cohort.state import awaited, kept, open_as_patient
from casekin.ui.linked import show_figure
from casekin.ui.text import literal


def show_comparison(matcher: Matcher) -> None:
    others = {d.name: d for d in offered(matcher.cases.target.kind) if d != matcher.distance}
    names = sorted(others, key=lambda name: (others[name].has_trees, name != "gower"))
    name = st.selectbox(
        f"Compare “{matcher.distance.title}” with",
        names,
        format_func=lambda name: others[name].title,
        width=420,
        **kept("compared", names[0], names),
    )
    st.caption(literal(f"{others[name].summary} {others[name].caution}"))

    def compare(progress: Progress) -> Agreement:
        recipe = replace(matcher.recipe.as_learned(), distance=name)
        other = learn(matcher.cases, recipe, part(progress, 0, 0.3))
        other.complete(part(progress, 0.3, 0.7))
        return compare_distances(matcher, other, part(progress, 0.7, 1))

    agreement = awaited("comparison", name, "Comparing the distances", compare)
    _show_summary(agreement)
    _show_lists(agreement)


def _show_summary(agreement: Agreement) -> None:
    asked, total = len(agreement.rows), len(agreement.matchers[0].cases)
    st.markdown(
        f"On average the two distances agree on **{agreement.shared.mean():.1f} of a case's "
        f"{LISTED} closest cases**; chance would give {agreement.by_chance:.1f}. "
        + (f"This is from a sample of {asked:,} of {total:,} cases. " if asked < total else "")
        + "The Validate page tells which of them finds more useful neighbours."
    )
    left, right = st.columns(2)
    with left:
        st.markdown("**How many neighbours they share**")
        show_figure(shared_figure(agreement), alt="Cases by the number of shared neighbours")
    with right:
        st.markdown("**Where they weigh columns most differently**")
        show_figure(reliance_figure(agreement), alt="Each column's share in the two distances")


def _show_lists(agreement: Agreement) -> None:
    cases = agreement.matchers[0].cases
    ids, order = cases.ids[agreement.rows], agreement.most_different_first.tolist()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.selectbox(
            "One case's neighbours (those that differ most come first)",
            order,
            format_func=lambda place: f"{ids[place]} ({agreement.shared[place]} shared)",
            width=420,
            **kept(f"compared-case-{agreement.matchers[1].recipe.distance}", order[0], order),
        )
        if st.button("Open on the Patient page"):
            open_as_patient(ids[place])
    if cases.schema.outcome:
        own = outcome_words(cases, agreement.rows[[place]])[0]
        st.caption(f"Its own outcome: {literal(own)}")
    lists = [found[place][found[place] >= 0] for found in agreement.lists]
    for column, matcher, rows, other in zip(
        st.columns(2), agreement.matchers, lists, lists[::-1], strict=True
    ):
        table = pd.DataFrame(
            {"Case": cases.ids[rows], "On both lists": np.where(np.isin(rows, other), "yes", "no")}
        )
        if cases.schema.outcome:
            table["Outcome"] = outcome_words(cases, rows)
        column.markdown(f"**{matcher.distance.title}**")
        column.dataframe(table, hide_index=True)
