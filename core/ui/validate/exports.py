"""What the Validate page hands to a committee: the dossier, the predictions and the scores."""

import json
from dataclasses import replace

import streamlit as st

from casekin.evaluation.assessment import Assessment
from casekin.evaluation.predictions import predictions
from casekin.evidence.wording import together
from casekin.project.recalibrating import adopted
from casekin.project.workspace import Workspace
from casekin.report.dossier import render_dossier
from casekin.tables.export import csv_bytes
from casekin.ui.downloads import download_button
from casekin.ui.text import literal
from casekin.ui.validate.outcome import outcome_name

_ICON = ":material/download:"


def show_downloads(work: Workspace, assessed: Assessment) -> None:
    recalibration = adopted(work.opened.state, outcome_name(work))
    used = replace(assessed, in_use=work.recipe)
    st.subheader("For a committee", anchor=False)
    with st.container(horizontal=True):
        download_button(
            "Download the dossier",
            lambda: render_dossier(used, recalibration),
            "dossier.html",
            "text/html",
            icon=_ICON,
        )
        download_button(
            "Download each patient's estimate",
            lambda: csv_bytes(predictions(assessed)),
            "predictions.csv",
            "text/csv",
            icon=_ICON,
        )
        download_button(
            "Download the scores",
            lambda: json.dumps(assessed.to_json(), indent=1),
            "scores.json",
            "application/json",
            icon=_ICON,
        )
    groups = together([assessed.groupings[name] for name in assessed.by])
    held = [f"subgroups by {groups}" if groups else "no subgroups"]
    if assessed.has_chances:
        chance = assessed.threshold
        held.append(f"a threshold of {100 * chance:.3g}%" if chance else "no threshold")
    text = (
        f"The dossier is about “{used.method.title}”{', the distance in use' * used.is_of_use}, "
        f"with {together(held)}, as chosen above. "
        "It follows the TRIPOD+AI items, marks those only you can answer, and names no patient."
    )
    if assessed.validation.test_name and assessed.test is None:
        text += (
            " The test file's ids are not kept, so its patients go by their place in it. Upload it "
            "again for the ids."
        )
    st.caption(literal(text))
