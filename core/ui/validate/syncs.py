"""The Validate page's series of the runs of ``sync``."""

from typing import Any

import streamlit as st

from casekin.evaluation.metrics import METRICS
from casekin.figures.syncs import series_figure
from casekin.project.history import Entry
from casekin.project.loading.report import series_of
from casekin.project.workspace import Workspace
from casekin.ui.linked import show_figure

_SCORES = {"estimate": "Estimate", "retrieval": "Cases shown"}
_HOW = (
    "Each run is scored before and after on the same patients, each held out. “Cases shown” is a "
    "plain count of the ten most similar cases. Runs that changed nothing, were refused or were "
    "undone are not listed."
)


def show_syncs(work: Workspace) -> None:
    project = work.opened
    runs = work.cached(("syncs", project.about.revision), lambda: series_of(project))
    if not runs:
        return
    st.subheader("Updates from the source", anchor=False)
    scores = [run.details["report"]["scores"] or {} for run in runs]
    metric = next((METRICS[one["metric"]].title for one in scores[::-1] if one), "")
    with st.container(border=True):
        if sum(map(bool, scores)) > 1:
            lines = {t: [one.get(n, {}).get("after") for one in scores] for n, t in _SCORES.items()}
            figure = series_figure([run.time.astimezone() for run in runs], lines, metric)
            show_figure(figure, key="sync-series", alt="The scores after each update")
        rows = [_row(run, metric) for run in runs[::-1]]
        st.dataframe(rows, hide_index=True, placeholder="", alt="Updates from the source")
        st.caption(_HOW)


def _row(run: Entry, metric: str) -> dict[str, Any]:
    report = run.details["report"]
    row: dict[str, Any] = {"When": f"{run.time.astimezone():%Y-%m-%d %H:%M}"}
    row |= {name.capitalize(): report[name] for name in ("cases", "new", "updated", "deleted")}
    for name, title in _SCORES.items() if metric else ():
        score = (report["scores"] or {}).get(name)
        row[f"{title}, {metric}"] = score and f"{score['before']:.3f} → {score['after']:.3f}"
    return row | {
        "Relearned": "yes" if report["relearned"] else "no",
        "Drift": ", ".join(report["drift"]),
        "Accepted": run.details["accepted"],
    }
