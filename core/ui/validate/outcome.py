"""Which of several outcomes the Validate page is about. Each has a test of its own."""

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.named_outcomes import cases_under, outcome_titles, unless_main
from casekin.evaluation.recalibrating import as_in_use
from casekin.evaluation.validation import Validation
from casekin.project.recalibrating import adopted
from casekin.project.workspace import Workspace
from casekin.ui.validate.state import chosen, kept


def ask_outcome(work: Workspace, cases: CaseBase) -> CaseBase:
    """The cases under the chosen one. It asks only where there are several."""
    if len(titles := outcome_titles(cases)) > 1:
        choice = kept("outcome", next(iter(titles)), titles)
        st.selectbox("Outcome", list(titles), format_func=titles.__getitem__, width=380, **choice)
    return cases_under(cases, outcome_name(work))


def outcome_name(work: Workspace) -> str | None:
    """None for the main one."""
    return unless_main(work.opened.state.cases, chosen("outcome"))


def last_validation(work: Workspace) -> Validation | None:
    """With no recalibration but the one that is in use now."""
    name = outcome_name(work)
    found = work.validation if name is None else work.findings.get(f"outcome-{name}")
    site = adopted(work.opened.state, name)
    return found and work.cached(("as-in-use", found, site), lambda: as_in_use(found, site))


def keep_validation(work: Workspace, name: str | None, validation: Validation) -> None:
    if name is None:
        work.validation = validation
    else:
        work.keep_finding(f"outcome-{name}", validation)
