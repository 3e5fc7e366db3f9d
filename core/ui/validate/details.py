"""A validation in detail: every score, the plots, subgroups, views and paired tests."""

import json
from collections.abc import Mapping, Sequence

import pandas as pd
import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import time_text
from casekin.cases.wording import event_name
from casekin.evaluation import curves
from casekin.evaluation.metrics import METRICS, metric_of
from casekin.evaluation.scores import document
from casekin.evaluation.scoring import mcnemar
from casekin.evaluation.subgroups import grouping_columns, subgroups
from casekin.evaluation.validation import Tested, Validation
from casekin.evaluation.verdict import brief, horizon_words, verdict
from casekin.evidence.skill import Score
from casekin.figures.validation import calibration_figure, confusion_figure, roc_figure
from casekin.project.workspace import Workspace
from casekin.ui.downloads import download_button
from casekin.ui.gate import fragment
from casekin.ui.linked import show_figure
from casekin.ui.text import literal
from casekin.ui.validate.setup import JOB
from casekin.ui.validate.state import kept
from casekin.ui.validate.summary import show_scores

_ALL, _PLOTS, _GROUPS, _VIEWS, _PAIRS = "All scores", "Plots", "Subgroups", "Views", "Head to head"


@fragment
def show_details(work: Workspace, cases: CaseBase, validation: Validation) -> None:
    st.subheader("In detail", anchor=False)
    parts = [_ALL, _PLOTS, _GROUPS]
    if validation.of_role("view"):
        parts.insert(0, _VIEWS)
    if validation.truth.classes:
        parts.append(_PAIRS)
    choices = st.container(horizontal=True, vertical_alignment="bottom")
    part = choices.segmented_control("Show", parts, required=True, **kept("part", parts[0], parts))
    if part == _ALL:
        _show_all(cases, validation)
        return

    methods = (
        validation.of_role("result") if part == _VIEWS else validation.of_role("result", "baseline")
    )
    names = [method.name for method in methods if method.is_distance or part != _VIEWS]
    best = verdict(validation, cases).best
    titles = {method.name: method.title for method in methods}
    first = kept("method", best if best in names else names[0], names)
    name = choices.selectbox("For", names, format_func=titles.__getitem__, width=320, **first)
    method = validation.method(name)
    assert method is not None
    if part == _PLOTS:
        with choices:
            positive = _ask_class(cases, validation)
        _show_plots(cases, validation, method, positive)
    elif part == _GROUPS:
        columns = {column.name: column for column in grouping_columns(cases.schema)}
        ordered = sorted(columns, key=lambda name: columns[name].kind != "category")
        by = choices.selectbox(
            "By",
            ordered,
            format_func=lambda n: columns[n].title,
            width=260,
            **kept("by", ordered[0], ordered),
        )
        _show_subgroups(work, cases, validation, method, by)
    elif part == _VIEWS:
        _show_views(cases, validation, method)
    else:
        _show_pairs(validation, method)


def _show_all(cases: CaseBase, validation: Validation) -> None:
    methods = validation.of_role("result", "baseline", "guess")
    _show_table([{"Method": method.title} | _cells(cases, method.scores) for method in methods])
    at = literal(horizon_words(cases, validation))
    st.caption(f"95% intervals are in brackets. Point at a heading to see what it means. {at}")
    download_button(
        "Download the scores",
        lambda: json.dumps(document(validation, cases), indent=1),
        "scores.json",
        "application/json",
        icon=":material/download:",
    )


def _ask_class(cases: CaseBase, validation: Validation) -> int | None:
    truth = validation.truth
    if not truth.classes or not (classes := curves.roc_classes(truth)):
        return None
    names, choice = _labels(cases, truth.classes), kept("class", classes[0], classes)
    return st.selectbox("Outcome", classes, format_func=names.__getitem__, width=260, **choice)


def _labels(cases: CaseBase, classes: Sequence[str]) -> list[str]:
    assert cases.schema.outcome is not None
    return [cases.schema.by_name[cases.schema.outcome.column].level_name(c) for c in classes]


def _show_plots(
    cases: CaseBase, validation: Validation, method: Tested, positive: int | None
) -> None:
    truth = validation.truth
    shown = {m.title: m.forecast for m in (method, validation.method("model-linear")) if m}
    places = iter(st.columns(3 if truth.classes else 2))
    if truth.classes:
        with next(places):
            st.markdown("**Right and wrong**")
            counts = curves.confusion(truth, method.forecast)
            figure = confusion_figure(counts, _labels(cases, truth.classes))
            show_figure(figure, key="validate-confusion", alt="Cases by true and likeliest outcome")
            st.caption("Numbers of patients. Those on the diagonal were called right.")
        if positive is None:
            return
        with next(places):
            st.markdown("**Telling the outcomes apart (ROC)**")
            figure = roc_figure({name: curves.roc(truth, f, positive) for name, f in shown.items()})
            show_figure(figure, key="validate-roc", alt="Sensitivity against false alarms")
            st.caption("Nearer the top left is better. The dotted line is guessing.")
    with next(places):
        title = "Estimated and observed"
        if truth.horizon is not None:
            title += f" risk of {event_name(cases)} by {time_text(cases, truth.horizon)}"
        st.markdown(f"**{literal(title)} (calibration)**")
        bins = {name: curves.calibration(truth, f, positive or 0) for name, f in shown.items()}
        figure = calibration_figure(bins, shares=truth.kind != "number")
        show_figure(figure, key="validate-calibration", alt="Observed against estimated")
        st.caption(
            "Each point is a group of patients with much the same estimate. "
            "On the dotted line, estimates can be taken at face value."
        )
    if truth.repeats.any():
        st.caption("The plots show the first of the repeats, so that no patient counts twice.")


def _show_subgroups(
    work: Workspace, cases: CaseBase, validation: Validation, method: Tested, by: str
) -> None:
    job = work.job(JOB)
    tested = cases if validation.test_name is None else job.result if job else None
    if tested is None:
        st.info("The separate file is not kept with the project. Run the test again for subgroups.")
        return
    groups = work.cached(
        (validation, method.name, by),
        lambda: subgroups(validation, method, tested, cases.schema.by_name[by]),
    )
    metric = validation.metric
    rows = [
        (f"{group.label} ({group.cases:,} cases)", group.scores[metric], True)
        for group in groups
        if metric in group.scores
    ]
    if rows:
        show_scores(validation, rows, "validate-subgroups", guessing=False)
    _show_table(
        [{"Group": g.label, "Cases": f"{g.cases:,}"} | _cells(cases, g.scores) for g in groups]
    )
    st.caption(
        "A group of under ten patients gets no scores. Where intervals overlap, "
        "a difference between groups may be chance."
    )


def _show_views(cases: CaseBase, validation: Validation, method: Tested) -> None:
    metric = validation.metric
    variants = [one for one in validation.of_role("view") if one.name == method.name]
    rows = [("All views, merged", method.scores)] + [(one.title, one.scores) for one in variants]
    scored = [(title, s[metric], s is method.scores) for title, s in rows if metric in s]
    if scored:
        show_scores(validation, scored, "validate-views", guessing=True)
    st.caption(
        "The merge learns a distance for each view and combines them. "
        "One table learns a single distance on all features together."
    )
    _show_table([{"Matched on": title} | _cells(cases, scores) for title, scores in rows])


def _show_pairs(validation: Validation, method: Tested) -> None:
    rows = []
    for other in validation.of_role("result", "baseline", "guess"):
        if other is not method:
            test = mcnemar(validation.truth, method.forecast, other.forecast)
            rows.append(
                {
                    "Against": other.title,
                    "Only this one right": ", ".join(map(str, test["wins"])),
                    "Only the other right": ", ".join(map(str, test["losses"])),
                    "p (McNemar's test)": ", ".join(f"{p:.2g}" for p in test["p"]),
                }
            )
    _show_table(rows)
    st.caption(
        "Numbers of patients whom just one of the two called right, one number for each repeat. "
        "With p above 0.05 the difference may well be chance."
    )


def _cells(cases: CaseBase, scores: Mapping[str, Score]) -> dict[str, str]:
    def title(name: str) -> str:
        return " for ".join([metric_of(name).title, *_labels(cases, name.split(":", 1)[1:])])

    return {title(name): brief(name, score) for name, score in scores.items()}


def _show_table(rows: list[dict[str, str]]) -> None:
    meanings = {m.title: st.column_config.TextColumn(help=m.meaning) for m in METRICS.values()}
    frame = pd.DataFrame(rows).fillna("")
    pinned = {frame.columns[0]: st.column_config.TextColumn(pinned=True)}
    st.dataframe(frame, hide_index=True, column_config=meanings | pinned)
