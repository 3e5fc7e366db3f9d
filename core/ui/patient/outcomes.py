"""What happened to the counted cases, and how they add up to the estimate."""

import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.answer.comparisons import DESCRIPTION_ONLY, Subset, split_by
from casekin.evidence.explain.ledger import ADDS, WEIGHT
from casekin.evidence.outlooks.times import TimeOutlook
from casekin.figures.evidence import outlook_figures
from casekin.figures.evidence_survival import groups_figure
from casekin.tables.export import csv_bytes
from casekin.ui.downloads import download_button
from casekin.ui.linked import show_figure
from casekin.ui.text import literal


def show_outcomes(answer: Answer) -> None:
    assert answer.statement is not None
    near = answer.neighbours
    figures = outlook_figures(answer.statement.outlook, near.rows, near.ids)
    for place, (title, figure) in enumerate(figures.items()):
        if place == 0 or st.toggle(title):
            show_figure(figure, key=f"evidence-outlook-{place}", alt=title)
    if len(answer.matcher.view_weights) > 1 and st.toggle("Through each view alone"):
        _show_subsets(answer, "View", answer.views)
    _show_split(answer)


def show_ledger(answer: Answer) -> None:
    statement, target = answer.statement, answer.cases.target
    assert statement is not None
    if statement.figure is None:
        st.info("There is no estimate at this time, so there is nothing to add up.")
        return
    chosen = None
    if target.classes:
        chosen = st.selectbox(
            "Add up the estimate of",
            target.classes,
            statement.label,
            lambda name: statement.following(name).title,
            width=300,
        )
    table = answer.ledger(chosen)
    st.markdown(
        f"The last column adds up to **{literal(statement.text(table[ADDS].sum()))}**, the "
        f"estimate for: {literal(statement.following(chosen).title)}."
    )
    share = st.column_config.NumberColumn(format="percent")
    plain = st.column_config.NumberColumn(format="%.3f")
    formats = {"Similarity": plain, WEIGHT: share, ADDS: share if statement.is_share else plain}
    st.dataframe(table, hide_index=True, column_config=formats, placeholder="")
    lost = " A case last seen earlier has passed its weight to those followed for longer."
    st.caption(
        "The cases give what was observed, and the last rows adjust that to this patient."
        + lost * isinstance(statement.outlook, TimeOutlook)
    )
    download_button(
        "Download the ledger",
        lambda: csv_bytes(table),
        "ledger.csv",
        "text/csv",
        icon=":material/download:",
    )


def _show_split(answer: Answer) -> None:
    schema = answer.cases.schema
    name = st.selectbox(
        "Split the counted cases by",
        [c.name for c in schema.columns if c.role in ("feature", "shown") and c.kind != "text"],
        index=None,
        format_func=lambda name: schema.by_name[name].title,
        placeholder="A column, such as stage",
        width=300,
    )
    if name is None:
        return
    subsets, title = split_by(answer, name), schema.by_name[name].title
    st.warning(DESCRIPTION_ONLY)
    _show_subsets(answer, title, subsets)
    st.caption("As observed: within a group every patient weighs the same, and none is adjusted.")
    curves = {
        f"{title}: {s.name}": s.outlook for s in subsets if isinstance(s.outlook, TimeOutlook)
    }
    if curves:
        show_figure(groups_figure(curves), key="evidence-split", alt="One curve for each group")


def _show_subsets(answer: Answer, title: str, subsets: list[Subset]) -> None:
    statement = answer.statement
    assert statement is not None
    table = pd.DataFrame(
        [(one.name, one.outlook.patients, statement.said(one.outlook)) for one in subsets],
        columns=["group", "Patients", "estimate"],
    )
    labels = {"group": title, "estimate": f"{statement.title} (likely range)"}
    st.dataframe(table, hide_index=True, column_config=labels, width="content")
