"""The offer to move the estimates to a new site's level, and the way back."""

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.evaluation.recalibrating import STORED_SITE, effect, measure, notices_of, offer_lines
from casekin.evaluation.validation import Validation
from casekin.notices import Remedy
from casekin.project.recalibrating import adopted
from casekin.project.workspace import Workspace
from casekin.ui.remedies import told
from casekin.ui.text import literal
from casekin.ui.validate.outcome import outcome_name


def show_adopted(work: Workspace, cases: CaseBase) -> None:
    if (one := adopted(work.opened.state, outcome_name(work))) is None or work.recipe is None:
        return
    with st.container(border=True):
        said = [notice.text for notice in notices_of(one, cases, work.recipe)]
        st.markdown(literal(" ".join([*said, effect(one) * one.holds(cases)])))
        if st.button("Remove the recalibration", icon=":material/undo:", disabled=_learning(work)):
            work.recalibrate(None, outcome_name(work))
            st.rerun()


def show_offer(work: Workspace, cases: CaseBase, validation: Validation, *, off: bool) -> None:
    """``off`` says whether the test found the estimates at fault."""
    if validation.test_name is None:
        if off and validation.sites:
            st.caption(
                "This shows what to expect at a new site. The distance in use has learned from "
                f"all of these. {STORED_SITE}"
            )
            _link_to_columns()
        elif off and validation.scheme.column:
            st.caption("The distance in use has learned from the later patients too.")
        return
    one, recipe = adopted(work.opened.state, outcome_name(work)), work.recipe
    same = one is not None and one.site_fingerprint == validation.test_fingerprint
    if one and recipe and same and one.is_current(cases, recipe):
        st.caption("This test shows the estimates as they were before the recalibration.")
        return
    with st.expander(literal(f"Recalibrate for the site of {validation.test_name}"), expanded=off):
        if recipe is None:
            st.write("Put a tested distance to use first.")
            return
        try:
            offered = measure(validation, cases, recipe)
        except CasekinError as error:
            st.write(told(error))
            if error.remedy == Remedy("match"):
                _link_to_columns()
            return
        st.write(literal(" ".join(offer_lines(offered, validation, cases, recipe))))
        st.caption(
            "It applies to every patient looked up in this project, so adopt it only where they "
            "come from that site. You can remove it at any time."
        )
        if st.button("Adopt the recalibration", disabled=_learning(work)):
            work.recalibrate(offered, outcome_name(work))
            st.rerun()


def _link_to_columns() -> None:
    st.page_link(
        "pages/cases.py", label="Match on the site, under Columns", icon=":material/arrow_forward:"
    )


def _learning(work: Workspace) -> bool:
    job = work.job("learn")
    return job is not None and job.running
