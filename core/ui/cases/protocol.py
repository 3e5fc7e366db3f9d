"""The protocol of the open cases: to read, and to download for next month's file."""

import streamlit as st

from casekin.errors import CasekinError
from casekin.protocol.files import protocol_text
from casekin.reading.draft import Draft
from casekin.reading.settled import protocol_for_files
from casekin.ui.downloads import download_button
from casekin.ui.remedies import told

_MOST_SHOWN = 20_000


def show_protocol(draft: Draft) -> None:
    with st.container(border=True):
        st.markdown("**Protocol**")
        st.caption(
            "Every decision on this page, as a text file with no patient in it. Upload it together "
            "with a later export, and that is read in the same way."
        )
        try:
            text = protocol_text(protocol_for_files(draft.cases))
        except CasekinError as error:
            st.info(told(error))
            return
        icon = ":material/download:"
        download_button(
            "Download the protocol", text.encode, "protocol.toml", "application/toml", icon=icon
        )
        with st.expander("Read it"):
            st.code(text[:_MOST_SHOWN], language="toml", wrap_lines=True)
