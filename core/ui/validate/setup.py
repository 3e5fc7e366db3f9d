"""The Validate page's choices, and the job that they start."""

from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.distances.registry import default_distance, offered
from casekin.errors import CasekinError
from casekin.evaluation.plan import DEFAULT_CV, LARGE, PRESETS, Plan, make_plan
from casekin.evaluation.scores import read_test
from casekin.evaluation.splits import Scheme
from casekin.evaluation.validation import title_of, validate
from casekin.evidence.followup import usual_horizon
from casekin.progress import Progress
from casekin.project.workspace import Workspace
from casekin.tables.upload import Upload
from casekin.ui.text import literal

JOB = "validate"
_FILE = "file"
_SCHEMES = (DEFAULT_CV, "10x3", "half-x10", "loo")


def show_setup(work: Workspace, cases: CaseBase) -> None:
    kind = cases.target.kind
    choices = [distance.name for distance in offered(kind) if distance.name != "gower"]
    usual = [work.recipe.distance] if work.recipe else []
    usual += [default_distance(kind), "forest"]
    if work.validation is not None:
        usual = list(work.validation.plan.names)
    names = st.multiselect(
        "Distances to test",
        choices,
        [name for name in dict.fromkeys(usual) if name in choices],
        format_func=title_of,
        placeholder="Plain matching only",
    )
    st.caption("Plain matching and guessing are always tested beside them.")
    start = st.container()
    with st.expander("How to test"):
        options, uploads = _ask_options(cases)

    job = work.job(JOB)
    if start.button("Run the test", type="primary", disabled=job is not None and job.running):
        try:
            settings = {} if options["preset"] else _settings(work)
            if settings.get("merge") == "concatenate":
                options["by_view"] = False
            plan = make_plan(cases, names or ["gower"], settings=settings, **options)
            if names and not plan.baselines:
                plan = replace(plan, baselines=("gower",))
            _start(work, cases, plan, uploads)
        except CasekinError as error:
            start.error(literal(str(error)))
        else:
            st.rerun()


def _settings(work: Workspace) -> dict[str, Any]:
    """Every distance is tested with the settings of the one in use."""
    return asdict(work.recipe) if work.recipe else {}


def _ask_options(cases: CaseBase) -> tuple[dict[str, Any], list[Upload] | None]:
    """The arguments of ``make_plan``, and the files to test on if that is the way."""
    preset = st.selectbox(
        "Settings",
        [None, *PRESETS],
        format_func=lambda name: (
            f"As in {PRESETS[name].title}" if name else "As on the Patient page"
        ),
    )
    cv = st.selectbox(
        "Patients to test on",
        [*_SCHEMES, _FILE],
        _SCHEMES.index(PRESETS[preset].cv) if preset else 0,
        format_func=lambda cv: "A separate file" if cv == _FILE else Scheme.parse(cv).title,
    )
    options: dict[str, Any] = {"preset": preset, "cv": None if cv == _FILE else cv}
    uploads = None
    if cv == _FILE:
        files = st.file_uploader("Other patients, with outcomes", accept_multiple_files=True)
        uploads = [Upload(file.name, file.getvalue()) for file in files]
    if cases.target.kind == "time":
        options["horizon"] = st.number_input(
            "Check the risk at this time", 0.0, value=usual_horizon(cases), format="%g"
        )
    options["baselines"] = st.checkbox("Also test three standard models", len(cases) <= LARGE)
    if len(cases.schema.views) > 1:
        options["by_view"] = st.checkbox("Also test each view alone", True)
    return options, uploads


def _start(work: Workspace, cases: CaseBase, plan: Plan, uploads: list[Upload] | None) -> None:
    if uploads == []:
        raise CasekinError("Upload the file of patients to test on, under “How to test”.")

    def run(progress: Progress) -> CaseBase | None:
        """The job keeps the separate file, which subgroups need and the project does not hold."""
        test = read_test(cases, uploads, None)
        work.validation = validate(cases, plan, test=test, progress=progress)
        return test

    work.start(JOB, "Testing on patients it never saw", run)
