"""How far to trust each distance: tested on patients that it never saw."""

import streamlit as st

from casekin.ui.jobs import show_job
from casekin.ui.layout import PageEnd, need_cases
from casekin.ui.state import workspace
from casekin.ui.validate.details import show_details
from casekin.ui.validate.monitoring import show_monitoring
from casekin.ui.validate.outcome import ask_outcome, last_validation
from casekin.ui.validate.recalibration import show_adopted
from casekin.ui.validate.research import show_comparison, show_studies
from casekin.ui.validate.setup import JOB, show_setup
from casekin.ui.validate.summary import show_summary
from casekin.ui.validate.syncs import show_syncs

st.title("Validate")
cases = need_cases()
work = workspace()

if cases.schema.outcome is None:
    with st.container(border=True):
        st.subheader("No outcome is named yet", anchor=False)
        st.write("A distance is tested by how well similar cases foretell what happened.")
        st.page_link("pages/cases.py", label="Name the outcome", icon=":material/arrow_forward:")
    raise PageEnd

tested = ask_outcome(work, cases)
job = work.job(JOB)
setup, summary = st.columns([1, 2], gap="large")

with summary:
    show_adopted(work, tested)
    testing = show_job(job)
    validation = None if testing else last_validation(work)
    if validation is not None:
        show_summary(work, tested, validation)
    elif not testing:
        st.info(
            "Nothing is tested yet. The test hides some of your patients, learns from the rest, "
            "and checks whether their most similar cases foretell what happened to them."
        )

with setup:
    show_setup(work, cases)

if validation is not None:
    show_details(work, tested, validation)

show_monitoring(work)
show_syncs(work)

st.subheader("For researchers", anchor=False)
show_studies(work, tested)
show_comparison()
