"""The similar cases in four linked views, with the selected one beside the patient."""

from html import escape

import numpy as np
import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.answer.outcomes import beside_the_outcome
from casekin.cases.display import show
from casekin.evidence.estimate.votes import patient_shares
from casekin.figures.colouring import Colouring
from casekin.figures.scene import Scene, score
from casekin.project.workspace import Workspace
from casekin.reading.doubts import open_questions
from casekin.report.encoded import galleries
from casekin.retrieval.queries import view_title
from casekin.tables.export import csv_bytes
from casekin.ui.downloads import download_button
from casekin.ui.gate import fragment
from casekin.ui.linked import CaseTable, Panel, show_linked
from casekin.ui.patient.comparison import comparison_html
from casekin.ui.patient.controls import CLOSEST_ONLY, Controls
from casekin.ui.patient.details import show_reasons
from casekin.ui.patient.over_time import ask_timeline
from casekin.ui.patient.scans import show_enlarged
from casekin.ui.patient.tabs import show_tabs
from casekin.ui.project.steering import show_steering

_FEATURES_IN_TABLE = 8


def ask_panels(controls: Controls, answer: Answer) -> tuple[list[Panel], CaseTable]:
    """Draws the settings and the download, and gives the views as they are set."""
    scene = controls.scene
    closest_only = controls.ask_closest_only()
    colours = controls.ask_colours()
    panels = [ask(colours, closest_only) for ask in (controls.ask_graph, controls.ask_treemap)]
    panels.append(controls.ask_heatmap(colours))
    panels = ask_timeline(answer, colours) + panels
    for one in galleries(answer, ids=True).values():  # right under the enlarged scans
        panels.insert(0, Panel(one.title, one.figure, one.caption, wide=True))
    download_button(
        "Table",
        lambda: csv_bytes(_with_similarity(scene)),
        "similar-cases.csv",
        "text/csv",
        key="download-table",
        icon=":material/download:",
        size="small",
    )
    return panels, case_table(answer, scene, colours)


@fragment
def show_selection(
    workspace: Workspace, answer: Answer, scene: Scene, panels: list[Panel], table: CaseTable
) -> None:
    """A click reruns only this, and the figures arrive ready-made."""
    patient = answer.question.patient
    if patient is None or workspace.question != answer.question:
        st.rerun()  # another tab has asked something else
    around = answer.surroundings
    ids = (scene if st.session_state.get(CLOSEST_ONLY) else around).near.ids
    views, beside = st.columns([5, 2], gap="xsmall")
    with views:
        enlarged = st.container(gap="xsmall") if answer.cases.schema.encoded else None
        selected = show_linked(panels, key="similar", table=table, among=ids, default=ids[:1])[0]
    if enlarged is not None:
        with enlarged:
            show_enlarged(workspace, answer, selected)
    with beside, st.container(key="rail-comparison"):
        place = ids.index(selected)
        if place >= len(scene.near):
            scene = Scene(scene.matcher, scene.query, around.only(place))
        st.html(comparison_html(scene, scene.near.ids.index(selected), patient, place + 1))
    show_reasons(answer, selected)
    show_tabs(workspace, answer)
    show_steering(workspace, answer, selected)


def counts_html(workspace: Workspace, scene: Scene, outcomes: Colouring) -> str:
    """Each outcome's count among the cases shown, beside its count in the cohort."""
    rows, cases = scene.near.rows, scene.matcher.cases
    if open_questions(cases):  # a count beside the cohort's would pass for the estimate
        return "<div></div>"
    total = cases.patients.max() + 1
    places = outcomes.places % len(outcomes.groups)
    weights = workspace.cached(
        ("weights", cases), lambda: patient_shares(cases.target, cases.patients)
    )
    stored = np.bincount(places, weights, len(outcomes.groups))
    shown = np.bincount(places[rows], minlength=len(outcomes.groups))
    listed = np.flatnonzero(stored if len(outcomes.groups) <= 6 else shown)
    items = "".join(
        f'<span><i style="background:{outcomes.groups[place].colour}"></i>'
        f"{escape(outcomes.groups[place].label)}: <b>{shown[place]} of {len(rows)}</b> "
        f"<small>(cohort {stored[place]:,.0f} of {total:,})</small></span>"
        for place in listed
    )
    title = f'<span><span class="ck-kind">Count</span> {escape(outcomes.title)}:</span>'
    return f'<div class="ck-counts">{title}{items}</div>'


def case_table(answer: Answer, scene: Scene, colours: Colouring) -> CaseTable:
    cases, rows = scene.matcher.cases, scene.near.rows
    columns = [
        ("Rank", [str(rank + 1) for rank in range(len(rows))]),
        ("Case", scene.near.ids),
        ("Similarity", [score(similarity) for similarity in scene.similarity]),
        ("In a line", answer.case_lines),
        ("Compared on", scene.compared),
    ]
    columns[2:2] = beside_the_outcome(answer, rows)
    if cases.schema.outcome:
        columns.insert(2, ("Outcome", scene.outcomes))
    if name := cases.schema.with_role("patient"):
        column = cases.schema.by_name[name]
        columns.append((column.title, [show(column, v) for v in cases.frame[name].take(rows)]))
    for view, similarities in scene.view_similarity.items():
        texts = ["not shared" if np.isnan(value) else score(value) for value in similarities]
        columns.append((f"Similarity in {view_title(view)}", texts))
    for feature in scene.features(_FEATURES_IN_TABLE):
        texts = [cell.marked or "–" for cell in scene.cells(feature)[1:]]
        columns.append((scene.column(feature).title, texts))
    header, values = zip(*columns, strict=True)
    return CaseTable(
        "Table",
        header,
        list(zip(*values, strict=True)),
        scene.near.ids,
        [colours.of(row).colour for row in rows],
        "Similarity runs from 0 to 1. Click a case in any view, or use the arrow keys in it.",
    )


def _with_similarity(scene: Scene) -> pd.DataFrame:
    """The page's similarity, then every stored value in full."""
    table = scene.near.to_frame().rename(columns={"similarity": "similarity (stored)"})
    return table.assign(distance=scene.similarity).rename(columns={"distance": "similarity"})
