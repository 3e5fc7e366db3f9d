"""The Validate page's studies, and its comparison over several cohorts."""

import pandas as pd
import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.wording import outcome_title
from casekin.errors import CasekinError
from casekin.evaluation.plan import DEFAULT_CV
from casekin.evaluation.score_files import rank_files
from casekin.evaluation.studies import STUDIES, plan_study, run_study, subjects
from casekin.evaluation.validation import title_of
from casekin.figures.validation_studies import ranks_figure, study_figure
from casekin.project.workspace import Workspace
from casekin.tables.export import csv_bytes
from casekin.ui.downloads import download_button
from casekin.ui.jobs import show_job
from casekin.ui.linked import show_figure
from casekin.ui.remedies import told
from casekin.ui.text import literal
from casekin.ui.validate.outcome import outcome_name
from casekin.ui.validate.state import kept


def show_studies(work: Workspace, cases: CaseBase) -> None:
    """Of the outcome chosen on the page. A running study shows above the fold."""
    outcome = outcome_name(work)

    def key(study: str) -> str:
        return f"study-{study}" + f"-of-{outcome}" * (outcome is not None)

    possible = [name for name in STUDIES if subjects(name, cases)]
    running = [name for name in possible if show_job(work.job(key(name)))]
    done = [name for name in possible if key(name) in work.findings]
    with st.expander("Vary one setting and test again", expanded=bool(running or done)):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        name = row.selectbox(
            "Study",
            possible,
            format_func=lambda name: STUDIES[name].title,
            **kept("study", [*running, *done, *possible][0], possible),
        )
        fitting = subjects(name, cases)
        usual = [method for method in STUDIES[name].names if method in fitting]
        methods = row.multiselect(
            "Methods", fitting, format_func=title_of, **kept(f"study-{name}", usual)
        )
        if row.button("Run the study", disabled=not methods or name in running):
            plan = plan_study(name, cases, methods, preset="tsymbal", cv=DEFAULT_CV)
            work.start(
                key(name),
                STUDIES[name].title,
                lambda progress: work.keep_finding(
                    key(name), run_study(name, cases, plan, progress=progress)
                ),
            )
            st.rerun()
        st.caption(
            f"Of {literal(outcome_title(cases))}, with the settings of Tsymbal et al.: "
            "7 neighbours, 50 trees, 200 features."
        )
        if findings := work.findings.get(key(name)):
            for note in findings.notes:
                st.info(literal(note))
            show_figure(study_figure(findings), key="validate-study", alt=STUDIES[name].title)
            points = pd.DataFrame(findings.to_rows())
            download_button("Download the values", lambda: csv_bytes(points), f"{name}.csv")


def show_comparison() -> None:
    with st.expander("Rank methods over several cohorts"):
        files = st.file_uploader(
            "One file of downloaded scores for each cohort", "json", accept_multiple_files=True
        )
        if len(files) < 2:
            return
        try:
            ranking = rank_files([(file.name, file.getvalue()) for file in files])
        except CasekinError as error:
            st.error(told(error))
            return
        st.write(literal(ranking.sentence))
        for warning in ranking.warnings:
            st.info(literal(warning))
        show_figure(ranks_figure(ranking), key="validate-ranks", alt="Each method's mean rank")
        st.caption("A thick bar joins methods that the Nemenyi test cannot tell apart.")
        tests = pd.DataFrame(map(vars, ranking.sign_tests)).rename(columns={"p": "p (sign test)"})
        st.dataframe(tests, hide_index=True)
