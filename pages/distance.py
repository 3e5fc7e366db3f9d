"""Choose how similarity is measured, and learn it."""

import streamlit as st

from casekin.ui.layout import need_cases

st.title("Distance")
need_cases()
