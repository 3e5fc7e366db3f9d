"""The dashboard. Start it with ``casekin``, or with ``streamlit run app.py``."""

from pathlib import Path

import streamlit as st

from casekin.errors import CasekinError
from casekin.ui import serving
from casekin.ui.linked import load_plotly
from casekin.ui.opening import take_offer
from casekin.ui.project import cookie
from casekin.ui.project.panel import show_saving
from casekin.ui.project.signin import admit
from casekin.ui.state import workspace
from casekin.ui.text import literal

HERE = Path(__file__).resolve().parent
PAGES = {
    "cases": ":material/table_view:",
    "distance": ":material/straighten:",
    "patient": ":material/person_search:",
    "cohort": ":material/groups:",
    "validate": ":material/fact_check:",
    "about": ":material/info:",
}


def main() -> None:
    st.set_page_config("Casekin", str(HERE / "assets/icon.svg"), layout="wide")
    st.logo(str(HERE / "assets/logo.svg"), size="large")
    st.html(HERE / "assets/style.css")
    admit()
    take_offer(workspace())
    pages = [
        st.Page(HERE / f"pages/{name}.py", title=name.title(), icon=icon)
        for name, icon in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    # The foot is filled first, since a page may end itself early.
    body, foot = st.container(), st.container(key="foot")
    with foot:
        show_saving()
        load_plotly()
    with body:
        try:
            page.run()
        except CasekinError as error:
            st.error(literal(error))


# Served as an App, a direct link to a page passes through main() like any other visit.
app = st.App(
    main,
    routes=serving.ROUTES,
    middleware=[*serving.MIDDLEWARE, *cookie.MIDDLEWARE],
    on_script_error=serving.show_failure,
)

if __name__ == "__main__":
    if st.runtime.exists():  # AppTest runs this file as a script
        main()
    else:
        app.run()
