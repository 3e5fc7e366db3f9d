"""A validation in detail: scores, plots, a threshold, subgroups, views and paired tests."""

from dataclasses import replace

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.named_outcomes import cases_under
from casekin.cases.wording import outcome_title
from casekin.evaluation import curves
from casekin.evaluation.assessment import Assessment
from casekin.evaluation.scoring import mcnemar
from casekin.evaluation.subgroups import usual_groupings
from casekin.evaluation.validation import Tested, Validation
from casekin.evaluation.verdict import horizon_words
from casekin.figures.validation import confusion_figure
from casekin.project.workspace import Workspace
from casekin.report import validation_pictures as pictures
from casekin.report.pictures import Picture
from casekin.report.validation_tables import (
    MEANINGS,
    Rows,
    class_labels,
    method_cells,
    score_cells,
    subgroup_rows,
    threshold_rows,
)
from casekin.ui.gate import fragment
from casekin.ui.linked import show_figure
from casekin.ui.text import literal
from casekin.ui.validate.exports import show_downloads
from casekin.ui.validate.outcome import outcome_name
from casekin.ui.validate.state import chosen, kept, memory
from casekin.ui.validate.summary import in_use, show_scores, show_table

_ALL, _PLOTS, _THRESHOLD, _GROUPS = "All scores", "Plots", "Threshold", "Subgroups"
_VIEWS, _PAIRS = "Views", "Head to head"


@fragment
def show_details(work: Workspace, cases: CaseBase, validation: Validation) -> None:
    st.subheader("In detail", anchor=False)
    assessed = _assessment(work, cases, validation)
    offered = {
        _VIEWS: validation.of_role("view"),
        _ALL: True,
        _PLOTS: True,
        _THRESHOLD: assessed.has_chances,
        _GROUPS: assessed.groupings,
        _PAIRS: validation.truth.classes,
    }
    parts = [part for part, there in offered.items() if there]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part = st.segmented_control("Show", parts, required=True, **kept("part", parts[0], parts))
        assessed = _ask_subject(assessed, in_use(work, validation))
    {
        _VIEWS: lambda: _show_views(cases, validation, assessed.method),
        _ALL: lambda: _show_all(assessed),
        _PLOTS: lambda: _show_plots(assessed),
        _THRESHOLD: lambda: _show_threshold(assessed),
        _GROUPS: lambda: _show_subgroups(assessed),
        _PAIRS: lambda: _show_pairs(validation, assessed.method),
    }[part]()
    show_downloads(work, assessed)


def _assessment(work: Workspace, cases: CaseBase, validation: Validation) -> Assessment:
    """Under the subgroups and the threshold that were last chosen."""
    test = memory().get("test")
    test = test and cases_under(test, outcome_name(work))
    same = test is not None and test.has_ids and test.fingerprint == validation.test_fingerprint
    percent = chosen(_threshold_key(cases))
    assessed = Assessment(
        validation,
        cases,
        threshold=None if percent is None else percent / 100,
        test=test if same else None,
        memo=work.cached((validation, cases), dict),
    )
    by = chosen("by", usual_groupings(validation, cases))
    return replace(assessed, chosen_by=tuple(name for name in by if name in assessed.groupings))


def _threshold_key(cases: CaseBase) -> str:
    return f"threshold-{outcome_title(cases)}"


def _ask_subject(assessed: Assessment, used: str | None) -> Assessment:
    validation, cases = assessed.validation, assessed.cases
    titles = {method.name: method.title for method in validation.of_role("result", "baseline")}
    first = kept(f"method-{used}", used or validation.leader.name, titles)
    name = st.selectbox("For", list(titles), format_func=titles.__getitem__, width=320, **first)
    label, stored = None, cases.target.classes
    if len(stored) > 2 and (labels := [c for c in validation.truth.labels if c < len(stored)]):
        names, usual = class_labels(cases, stored), kept("class", assessed.label, labels)
        label = st.selectbox("Class", labels, format_func=names.__getitem__, width=220, **usual)
    return replace(assessed, chosen_method=name, chosen_label=label)


def _show_all(assessed: Assessment) -> None:
    methods = assessed.validation.of_role("result", "baseline", "guess")
    _show_table([{"Method": method.title} | method_cells(assessed, method) for method in methods])
    at = literal(horizon_words(assessed.cases, assessed.validation))
    st.caption(f"95% intervals are in brackets. Point at a heading to see what it means. {at}")


def _show_plots(assessed: Assessment) -> None:
    truth = assessed.validation.truth
    drawn = {
        "calibration": pictures.calibration_picture(assessed),
        "roc": pictures.roc_picture(assessed),
    }
    if truth.classes:
        counts = curves.confusion(truth, assessed.method.forecast)
        drawn["confusion"] = Picture(
            "Right and wrong",
            "Numbers of patients. Those on the diagonal were called right.",
            confusion_figure(counts, class_labels(assessed.cases, truth.classes)),
        )
    if not any(drawn.values()):
        st.info("No tested patient was followed to the horizon. Test again with an earlier one.")
    places = iter(st.columns(3 if truth.classes else 2))
    for key, picture in drawn.items():
        if picture:
            with next(places):
                _show_picture(picture, key)
    _note_repeats(assessed)


def _show_threshold(assessed: Assessment) -> None:
    figures, curve = st.columns(2, gap="large")
    with figures:
        st.number_input(
            literal(f"At what {assessed.subject} would you act? (%)"),
            min_value=0.1,
            max_value=99.9,
            step=1.0,
            format="%g",
            placeholder="Type a percentage",
            **kept(_threshold_key(assessed.cases)),
        )
        if found := assessed.at_threshold(assessed.method):
            for row in threshold_rows(found):
                st.markdown(literal(f"{row['Figure']}: {row['Value']}"), help=row["Meaning"])
        else:
            st.caption("It gives the sensitivity, the specificity and the predictive values there.")
    with curve:
        if picture := pictures.decision_picture(assessed):
            _show_picture(picture, "decision")
    _note_repeats(assessed)


def _show_subgroups(assessed: Assessment) -> None:
    validation, titles = assessed.validation, assessed.groupings
    site = validation.scheme.column if validation.sites else None
    names = [name for name in titles if name != site]
    st.multiselect(
        "Also by" if site else "By",
        names,
        format_func=titles.__getitem__,
        placeholder="Choose columns",
        **kept("by", list(assessed.by), names),
    )
    metric = validation.metric
    for place, name in enumerate(assessed.by):
        st.markdown(f"**{literal(titles[name])}**")
        _show_table(subgroup_rows(assessed, name))
        groups = assessed.subgroups(assessed.method, name)
        rows = [(g.label, g.scores[metric], True) for g in groups if metric in g.scores]
        if rows and len(assessed.by) == 1:
            show_scores(validation, rows, f"validate-subgroups-{place}", guessing=False)
    st.caption(
        f"Expected and observed are of the {literal(assessed.subject)}. A group of under ten "
        "patients gets no scores. Where intervals overlap, a difference may be chance."
    )


def _show_views(cases: CaseBase, validation: Validation, method: Tested) -> None:
    metric = validation.metric
    variants = [one for one in validation.of_role("view") if one.name == method.name]
    if not variants:
        st.info("Each view was tested alone only for the distances that you asked for.")
        return
    rows = [("All views, merged", method.scores)] + [(one.title, one.scores) for one in variants]
    scored = [(title, s[metric], s is method.scores) for title, s in rows if metric in s]
    if scored:
        show_scores(validation, scored, "validate-views", guessing=True)
    st.caption(
        "The merge learns a distance for each view and combines them. "
        "One table learns a single distance on all features together."
    )
    _show_table([{"Matched on": title} | score_cells(cases, scores) for title, scores in rows])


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


def _show_picture(picture: Picture, key: str) -> None:
    st.markdown(f"**{literal(picture.title)}**")
    show_figure(picture.figure, key=f"validate-{key}", alt=picture.title)
    st.caption(literal(picture.caption))


def _note_repeats(assessed: Assessment) -> None:
    if assessed.validation.truth.repeats.any():
        st.caption("This shows the first of the repeats, so that no patient counts twice.")


def _show_table(rows: Rows) -> None:
    show_table(rows, MEANINGS)
