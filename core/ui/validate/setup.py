"""The Validate page's choices, and the job that they start."""

from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.named_outcomes import cases_under, horizon_for
from casekin.distances.registry import default_distance, offered
from casekin.errors import CasekinError
from casekin.evaluation.plan import DEFAULT_CV, LARGE, PRESETS, Plan, make_plan
from casekin.evaluation.validation import title_of, validate
from casekin.progress import Progress
from casekin.project.recalibrating import adopted
from casekin.project.workspace import Workspace
from casekin.ui.horizon import ask_horizon
from casekin.ui.remedies import told
from casekin.ui.validate.outcome import keep_validation, last_validation, outcome_name
from casekin.ui.validate.splitting import ask_split
from casekin.ui.validate.state import kept

JOB = "validate"


def show_setup(work: Workspace, cases: CaseBase) -> None:
    """The choices start as those of the project's last test."""
    kind = cases.target.kind
    choices = [distance.name for distance in offered(kind)]
    in_use = [work.recipe.distance] if work.recipe else []
    usual = [default_distance(kind), "forest"]
    earlier = last_validation(work) or work.validation
    last = earlier.plan if earlier else None
    names = st.multiselect(
        "Distances to test",
        choices,
        format_func=title_of,
        placeholder="The one in use" if in_use else "Plain matching only",
        **kept("names", list(dict.fromkeys([*in_use, *(last.names if last else usual)])), choices),
    )
    names = list(dict.fromkeys([*in_use, *names]))
    st.caption(
        "The distance in use is always tested. "
        * bool(in_use)
        + "The yardsticks are guessing, cases drawn at random, and plain matching, which weighs "
        "every column alike."
    )
    start = st.container()
    with st.expander("How to test", key="validate-how"):
        options, test = _ask_options(work, cases, last)

    job, lacks_file = work.job(JOB), options["cv"] is None and test is None
    waiting = lacks_file or (job is not None and job.running)
    if start.button("Run the test", type="primary", disabled=waiting):
        try:
            _start(work, cases, _plan(work, cases, names, options), test)
        except CasekinError as error:
            start.error(told(error))
        else:
            st.rerun()
    if lacks_file:
        start.caption("Upload the file of patients to test on, under “How to test”.")


def _ask_options(
    work: Workspace, cases: CaseBase, last: Plan | None
) -> tuple[dict[str, Any], CaseBase | None]:
    """The arguments of ``make_plan``, and the cases to test on if that is the way."""
    preset = st.selectbox(
        "Settings",
        ["", *PRESETS],
        format_func=lambda name: (
            f"As in {PRESETS[name].title}" if name else "As on the Patient page"
        ),
        **kept("preset", (last and last.preset) or ""),
    )
    usual = PRESETS[preset].cv if preset else DEFAULT_CV
    alike = last if last and (last.preset or "") == preset else None
    cv, test = ask_split(work, cases, alike, usual, f"cv-{preset}")
    options: dict[str, Any] = {"preset": preset or None, "cv": cv}
    ask_horizon(work)
    options["horizon"] = horizon_for(cases, outcome_name(work), work.question.horizon)
    models = len(last.baselines) > 1 if last else len(cases) <= LARGE
    options["baselines"] = st.checkbox("Also test three standard models", **kept("models", models))
    if len(cases.schema.views) > 1:
        alone = last.by_view if last else True
        options["by_view"] = st.checkbox("Also test each view alone", **kept("views", alone))
    return options, test


def _plan(work: Workspace, cases: CaseBase, names: list[str], options: dict[str, Any]) -> Plan:
    """Every distance is tested with the settings of the one in use, unless a paper's are chosen."""
    settings = asdict(work.recipe) if work.recipe and not options["preset"] else {}
    if settings.get("merge") == "concatenate":
        options = options | {"by_view": False}
    name = outcome_name(work)
    cases, site = cases_under(cases, name), adopted(work.opened.state, name)
    plan = make_plan(cases, names or ["gower"], settings=settings, recalibration=site, **options)
    if plan.baselines or "gower" in plan.names:
        return plan
    return replace(plan, baselines=("gower",))


def _start(work: Workspace, cases: CaseBase, plan: Plan, test: CaseBase | None) -> None:
    name = outcome_name(work)
    view, other = cases_under(cases, name), test and cases_under(test, name)

    def run(progress: Progress) -> None:
        keep_validation(work, name, validate(view, plan, test=other, progress=progress))

    work.start(JOB, "Testing on patients it never saw", run)
