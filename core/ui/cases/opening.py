"""Opening files and examples."""

from dataclasses import dataclass

import streamlit as st

from casekin.cases.choices import Choices
from casekin.cases.draft import Draft
from casekin.cases.examples import EXAMPLES
from casekin.cases.identity import FaultyIds
from casekin.errors import CasekinError
from casekin.tables import Upload
from casekin.tables.table import Layout
from casekin.tables.workbooks import WhichSheet
from casekin.ui.cases.reading import layout_fields
from casekin.ui.cases.state import open_draft
from casekin.ui.state import workspace
from casekin.ui.text import literal

_UNREAD = "cases-unread"
_UPLOADS = "cases-uploads"


@dataclass(frozen=True)
class _Unread:
    """Files that could not be opened yet."""

    files: list[Upload]
    layout: Layout
    error: CasekinError


def uploads_key(name: str) -> str:
    """Changes after each opening, so that the uploader lets go of its files and a menu shuts."""
    return f"cases-{name}-{st.session_state.get(_UPLOADS, 0)}"


def show_uploader() -> None:
    name = uploads_key("upload")
    uploaded = st.file_uploader(
        "A table of past cases", accept_multiple_files=True, key=name, label_visibility="collapsed"
    )
    st.caption(
        "Excel, CSV, SPSS, Stata, SAS, REDCap, FHIR and more, just as they were saved. "
        "Several files about the same patients, chosen together, are joined on their id."
    )
    if uploaded:
        with st.spinner("Reading…"):
            _open([Upload(file.name, file.getvalue()) for file in uploaded], Layout(), Choices())
        st.rerun()


def show_examples(compact: bool = False) -> None:
    st.markdown("**Or try an example**")
    places = [st.container()] * len(EXAMPLES) if compact else st.columns(len(EXAMPLES), border=True)
    for place, (name, example) in zip(places, EXAMPLES.items(), strict=True):
        place.button(example.title, on_click=_open_example, args=[name], width="stretch")
        if not compact:
            place.caption(example.description)


def show_unread() -> None:
    """Why the last files were not opened, and the settings that may help."""
    unread: _Unread | None = st.session_state.get(_UNREAD)
    if unread is None:
        return
    files, layout, error = unread.files, unread.layout, unread.error
    with st.container(border=True):
        if isinstance(error, WhichSheet):
            st.subheader("Which sheet holds the cases?", anchor=False)
            sheets = st.multiselect(
                "Sheets", error.sheets, error.sheets[:1], help="Choose several to stack them."
            )
            layout = Layout(tuple(sheets))
        else:
            kept = " The cases that were open are still open." if workspace().cases else ""
            st.error(literal(error) + kept, icon=":material/error:")
            with st.expander("Tell Casekin how the file is laid out"):
                layout = layout_fields(layout, "unread")
        with st.container(horizontal=True):
            label = "Open" if isinstance(error, WhichSheet) else "Try again"
            st.button(label, type="primary", on_click=_open, args=[files, layout, Choices()])
            if isinstance(error, FaultyIds) and len(files) == 1:
                st.button(
                    "Number the cases by row", on_click=_open, args=[files, layout, Choices("")]
                )
            st.button(
                "Dismiss", type="tertiary", on_click=st.session_state.pop, args=[_UNREAD, None]
            )


def _open(files: list[Upload], layout: Layout, choices: Choices) -> None:
    _start_afresh()
    try:
        if files[0].name.endswith(".casekin"):
            workspace().import_project(files[0].name, files[0].data)
        else:
            open_draft(Draft.of_files(files, layout, choices))
    except CasekinError as error:
        st.session_state[_UNREAD] = _Unread(files, layout, error.with_traceback(None))


def _open_example(name: str) -> None:
    _start_afresh()
    open_draft(Draft.of_cases(EXAMPLES[name].load()))


def _start_afresh() -> None:
    st.session_state.pop(_UNREAD, None)
    st.session_state[_UPLOADS] = st.session_state.get(_UPLOADS, 0) + 1
