"""What happened to the counted cases, and how they add up to the estimate."""

import pandas as pd
import streamlit as st

from casekin.evidence.comparisons import DESCRIPTION_ONLY, Group, split_by
from casekin.evidence.ledger import ADDS, WEIGHT, ledger
from casekin.evidence.outlooks import ClassOutlook, TimeOutlook
from casekin.evidence.question import Measure
from casekin.figures.evidence import outlook_figure
from casekin.figures.evidence_survival import survival_figure, timeline_figure
from casekin.tables.export import csv_bytes
from casekin.ui.linked import show_figure
from casekin.ui.patient.inquiry import Inquiry
from casekin.ui.text import literal


def show_outcomes(inquiry: Inquiry) -> None:
    outlook, near = inquiry.outlook, inquiry.near
    figure = inquiry.workspace.cached(
        (inquiry, "figure"), lambda: outlook_figure(outlook, inquiry.question.summary.counted)
    )
    chart, words = st.columns([3, 2])
    with chart:
        show_figure(figure, key="evidence-outlook", alt=" ".join(outlook.lines()))
    words.markdown("\n".join(f"- {literal(line)}" for line in outlook.lines()))
    if isinstance(outlook, TimeOutlook) and st.toggle("Follow-up of each case shown"):
        timeline = timeline_figure(outlook, near.rows, near.ids)
        show_figure(timeline, key="evidence-timeline", alt="The follow-up of each case shown")
    if inquiry.views:
        st.markdown("**Through each view alone**")
        _show_groups(inquiry, "View", inquiry.views)
    _show_split(inquiry)


def show_ledger(inquiry: Inquiry) -> None:
    outlook = inquiry.outlook
    measure = Measure.of(outlook)
    if isinstance(outlook, ClassOutlook):
        classes = outlook.cases.target.classes
        chosen = st.selectbox("Add up the estimate of", classes, outlook.likeliest, width=300)
        measure = Measure.of(outlook, classes.index(chosen))
    if measure.read(outlook) is None:
        st.info("There is no estimate at this time, so there is nothing to add up.")
        return
    table = ledger(inquiry.question.matcher, inquiry.question.summary.counted, outlook, measure)
    st.markdown(
        f"The last column adds up to **{literal(measure.text(table[ADDS].sum()))}**, the estimate "
        f"for: {literal(measure.title)}."
    )
    share = st.column_config.NumberColumn(format="percent")
    plain = st.column_config.NumberColumn(format="%.3f")
    formats = {"Similarity": plain, WEIGHT: share, ADDS: share if measure.is_share else plain}
    st.dataframe(table, hide_index=True, column_config=formats)
    st.caption(
        "A case lost to follow-up before this time weighs nothing here: its weight has passed to "
        "the cases that were followed for longer."
        if isinstance(outlook, TimeOutlook)
        else "The last row gives the cohort's average some weight, so that a handful of cases can "
        "never claim certainty."
    )
    st.download_button(
        "Download the ledger",
        csv_bytes(table),
        "ledger.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )


def _show_split(inquiry: Inquiry) -> None:
    schema = inquiry.question.cases.schema
    name = st.selectbox(
        "Split the counted cases by",
        [c.name for c in schema.columns if c.role in ("feature", "shown") and c.kind != "text"],
        index=None,
        format_func=lambda name: schema.by_name[name].title,
        placeholder="A column, such as treatment",
        key=inquiry.key("split"),
        width=300,
    )
    if name is None:
        return
    groups = split_by(inquiry.question, name)
    st.warning(DESCRIPTION_ONLY)
    _show_groups(inquiry, schema.by_name[name].title, groups)
    st.caption("Within a group every case weighs the same.")
    title = schema.by_name[name].title
    curves = {f"{title}: {g.name}": g.outlook for g in groups if isinstance(g.outlook, TimeOutlook)}
    if curves:
        show_figure(survival_figure(curves), key="evidence-split", alt="One curve for each group")


def _show_groups(inquiry: Inquiry, title: str, groups: list[Group]) -> None:
    measure = Measure.of(inquiry.outlook)
    table = pd.DataFrame(
        [(group.name, group.size, measure.said(group.outlook)) for group in groups],
        columns=["group", "Cases", "estimate"],
    )
    labels = {"group": title, "estimate": f"{measure.title} (95% interval)"}
    st.dataframe(table, hide_index=True, column_config=labels, width="content")
