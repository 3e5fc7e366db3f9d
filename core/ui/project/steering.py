"""The clinician's say: a verdict on a result, and marks and emphasis for the distance to learn."""

import pandas as pd
import streamlit as st

from casekin.answer.answer import Answer
from casekin.errors import CasekinError
from casekin.project.feedback import Mark, read_marks
from casekin.project.history import mark_text
from casekin.project.steering import Proposal, propose, unsteering
from casekin.project.workspace import Workspace
from casekin.tables.text import counted
from casekin.tables.upload import Upload
from casekin.ui.jobs import show_job
from casekin.ui.project.panel import show_undo
from casekin.ui.remedies import told
from casekin.ui.text import literal

_FACTORS = {0.25: "Much less", 0.5: "Less", 1.0: "As learned", 2.0: "More", 4.0: "Much more"}
_REASON, _VERDICT, _IMPORTS = "verdict-reason", "verdict-given", "marks-imported"


def show_steering(workspace: Workspace, answer: Answer, selected_id: str | None) -> None:
    st.subheader("Your judgement", anchor=False)
    st.caption("Does this result fit your own assessment? Your answer goes into the history.")
    _show_verdict(workspace, answer)
    if workspace.list_change:
        st.info(literal(workspace.list_change))
    if share := answer.matcher.recipe.steering:
        st.caption(f"Steering by clinicians makes up {share:.0%} of the distance in use.")
    if workspace.read_only:
        return
    teaching = st.container(key="teaching").expander(
        "Teach the distance", on_change="rerun", key="steering"
    )
    if teaching.open and len(answer.neighbours):
        with teaching:
            try:
                _show_marking(workspace, answer, selected_id)
                _show_marks(workspace)
                _show_learning(workspace)
            except CasekinError as error:
                st.error(told(error))


def _show_verdict(workspace: Workspace, answer: Answer) -> None:
    """The reason stays in its field until it has been noted."""

    def give(agrees: bool) -> None:
        try:
            workspace.give_verdict(agrees, st.session_state[_REASON].strip(), answer)
            st.session_state[_REASON] = st.session_state[_VERDICT] = ""
        except CasekinError as error:
            st.session_state[_VERDICT] = told(error)

    with (
        st.form("verdict", enter_to_submit=False, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        hint = "Your reason; needed to override"
        st.text_input("Reason", placeholder=hint, label_visibility="collapsed", key=_REASON)
        st.form_submit_button("I agree", on_click=give, args=[True])
        st.form_submit_button("I override", on_click=give, args=[False])
    if failure := st.session_state.get(_VERDICT):
        st.warning(failure)
    if st.session_state.pop(_VERDICT, None) == "":
        st.success("Noted in the project's history, with the result as you see it.")


def _show_marking(workspace: Workspace, answer: Answer, selected_id: str | None) -> None:
    patient, ids = answer.question.patient, answer.neighbours.ids
    assert patient is not None
    marks: tuple[Mark, ...] = ()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = ids.index(selected_id) if selected_id in ids else 0
        label, key = "Compared with this patient, case", f"mark-case-{selected_id}-{ids[0]}"
        case = st.selectbox(label, ids, first, key=key, width=220)
        if st.button("is alike"):
            marks = (Mark("alike", patient, case),)
        if st.button("is not alike"):
            marks = (Mark("not alike", patient, case),)
        others = [one for one in ids if one != case]
        farther = st.selectbox(
            "or is closer than", others, None, key=f"{key}-farther", placeholder="Case", width=160
        )
        if st.button("Mark", disabled=farther is None):
            marks = (Mark("closer", patient, case, farther),)
        with st.popover("Import"):
            file = st.file_uploader(
                "A table of ids with the columns case, closer, farther; or case, other, alike",
                key=f"marks-{st.session_state.get(_IMPORTS, 0)}",
            )
            if st.button("Import these marks", disabled=file is None) and file is not None:
                table = Upload(file.name, file.getvalue())
                workspace.mark(read_marks(workspace.opened.state.cases, table))
                st.session_state[_IMPORTS] = st.session_state.get(_IMPORTS, 0) + 1
                st.rerun()
    if marks:
        workspace.mark(marks)
        st.rerun()


def _show_marks(workspace: Workspace) -> None:
    feedback = workspace.opened.state.feedback
    if not (marks := feedback.marks[::-1]):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Marks so far, latest first",
            range(len(marks)),
            None,
            format_func=lambda place: mark_text(marks[place]),
            placeholder="Look through them, or choose one to remove",
            help="What the distance has learned from a mark stays until you keep a new effect.",
            key=f"marked-{hash(tuple(map(mark_text, marks)))}",
        )
        if st.button("Remove this mark", disabled=chosen is None) and chosen is not None:
            workspace.unmark(marks[chosen])
            st.rerun()


def _show_learning(workspace: Workspace) -> None:
    state = workspace.opened.state
    feedback = state.feedback
    assert state.matcher is not None
    emphasis = _ask_emphasis(workspace)
    latest = f" Latest: {feedback.pending[-1]}." if feedback.pending else ""
    in_use = len(feedback.kept) if state.matcher.recipe.steering else 0
    st.caption(
        literal(
            f"{counted(len(feedback.marks), 'mark')}, {in_use:,} in use.{latest} "
            "Nothing changes until you have seen the effect and kept it."
        )
    )
    with st.container(horizontal=True):
        if st.button("Show the effect", type="primary", disabled=not (feedback.marks or emphasis)):
            workspace.start("steer", "Testing", lambda done: propose(state, emphasis, done))
        if state.matcher.recipe.steering and st.button("Remove all steering"):
            workspace.start_change("Removing the steering", lambda base, _: unsteering(base))
            st.rerun()
        show_undo(workspace, "steering")
    job = workspace.job("steer")
    proposal = job.result if job and not show_job(job) else None
    current = proposal and (proposal.base.matcher, proposal.base.feedback)
    if (
        proposal
        and current == (state.matcher, feedback)
        and proposal.change.state.feedback.emphasis == emphasis
    ):
        _show_proposal(workspace, proposal)


def _ask_emphasis(workspace: Workspace) -> dict[str, float]:
    state = workspace.opened.state
    assert state.matcher is not None
    names, columns = state.matcher.encoding.plain_names, state.cases.schema.by_name
    kept = {name: factor for name, factor in state.feedback.emphasis.items() if name in names}
    key = f"emphasis-{hash(tuple(kept.items()))}"
    chosen = st.multiselect(
        "Features to turn up or down",
        names,
        list(kept),
        format_func=lambda name: columns[name].title,
        placeholder="None",
        help="To leave a feature out altogether, change its role on the Cases page.",
        key=key,
    )
    emphasis: dict[str, float] = {}
    for name in chosen:
        factor = st.select_slider(
            literal(columns[name].title),
            sorted({*_FACTORS, kept.get(name, 1.0)}),
            kept.get(name, 1.0),
            format_func=lambda factor: _FACTORS.get(factor, f"× {factor:g}"),
            width=420,
            key=f"{key}-{name}",
        )
        emphasis |= {name: factor} if factor != 1 else {}
    return emphasis


def _show_proposal(workspace: Workspace, proposal: Proposal) -> None:
    colours = {"better": "green", "worse": "red"}
    with st.container(border=True):
        for score in filter(None, (proposal.outcome, proposal.agreement)):
            badge = f":{colours.get(score.verdict, 'gray')}-badge[{score.verdict.capitalize()}]"
            st.markdown(f"{badge} {literal(score.text)}")
        for caution in proposal.cautions:
            st.caption(literal(caution))
        if change := workspace.list_change_under(proposal.change.state):
            st.write(literal(change.told("If this is kept")))
        columns = proposal.base.cases.schema.by_name
        shifts = [(columns[n].title, f"{old:.0%}", f"{new:.0%}") for n, old, new in proposal.shifts]
        if shifts:
            header = ["Feature", "Share in the distance now", "Share if kept"]
            st.dataframe(pd.DataFrame(shifts, columns=header), hide_index=True, width="content")
        steered = proposal.change.state.matcher
        idle = steered is None or steered.recipe == workspace.recipe
        if st.button("Keep this change", disabled=idle):
            workspace.keep(proposal)
            st.rerun()
