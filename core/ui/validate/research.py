"""The Validate page's studies, and its comparison over several cohorts."""

import pandas as pd
import streamlit as st

from casekin.cases.casebase import CaseBase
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
from casekin.ui.validate.state import kept


def show_studies(work: Workspace, cases: CaseBase) -> None:
    with st.expander("Vary one setting and test again"):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        possible = [name for name in STUDIES if subjects(name, cases)]
        name = row.selectbox(
            "Study",
            possible,
            format_func=lambda name: STUDIES[name].title,
            **kept("study", possible[0]),
        )
        fitting = subjects(name, cases)
        usual = [method for method in STUDIES[name].names if method in fitting]
        methods = row.multiselect(
            "Methods", fitting, format_func=title_of, **kept(f"study-{name}", usual)
        )
        if row.button("Run the study", disabled=not methods):
            plan = plan_study(name, cases, methods, preset="tsymbal", cv=DEFAULT_CV)
            work.start(
                f"study-{name}",
                "Testing at each setting",
                lambda progress: run_study(name, cases, plan, progress=progress),
            )
        st.caption("With the settings of Tsymbal et al.: 7 neighbours, 50 trees, 200 features.")
        job = work.job(f"study-{name}")
        show_job(job)
        if job is not None and (findings := job.result):
            for note in findings.notes:
                st.info(literal(note))
            show_figure(study_figure(findings), key="validate-study", alt=STUDIES[name].title)
            points = pd.DataFrame(findings.to_json()["points"])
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
