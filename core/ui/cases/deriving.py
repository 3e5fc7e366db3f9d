"""Grouping columns into views, and counting the time between two dates."""

from collections import Counter
from functools import partial

import streamlit as st

from casekin.cases.draft import Draft, with_view
from casekin.cases.values import DAYS_IN
from casekin.tables.text import counted
from casekin.ui.cases.state import correct, key
from casekin.ui.text import literal

_MOST_OFFERED = 2000
_MOST_VIEWS = 30


def show_deriving(draft: Draft) -> None:
    views, spans = st.columns(2, border=True)
    with views:
        _show_views(draft)
    with spans:
        _show_spans(draft)


def _show_views(draft: Draft) -> None:
    features = draft.cases.schema.features
    st.markdown("**Views**")
    st.caption(
        "A view is a group of columns from one source, such as the clinic, imaging or genes. Each "
        "view gets its own say, so that thousands of genes don't drown out ten clinical facts."
    )
    sizes = Counter(column.view for column in features)
    for view in sorted(filter(None, sizes))[:_MOST_VIEWS]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{literal(view)}: {counted(sizes[view], 'feature')}", width="stretch")
            own = [column.name for column in features if column.view == view]
            ungroup = partial(_grouped, draft, own, "")
            st.button(
                "Ungroup", key(f"ungroup-{view}"), on_click=correct, args=[ungroup], type="tertiary"
            )
    if sizes[""] and len(sizes) > 1:
        st.write(f"All others, as one view: {counted(sizes[''], 'feature')}")

    names = [column.name for column in features]
    chosen = st.multiselect("Columns to group", names[:_MOST_OFFERED], key=key("grouped"))
    left, right = st.columns(2)
    start = left.text_input("Or all whose name starts with", key=key("prefix"))
    view = right.text_input("Name of the view", key=key("view")).strip()
    chosen += [name for name in names if start and name.startswith(start)]
    group = partial(_grouped, draft, chosen, view)
    st.button("Group as a view", disabled=not (chosen and view), on_click=correct, args=[group])


def _grouped(draft: Draft, names: list[str], view: str) -> Draft:
    return draft.under(with_view(draft.choices, names, view))


def _show_spans(draft: Draft) -> None:
    spans = draft.choices.spans
    st.markdown("**Time between two dates**")
    st.caption("Make an age from a date of birth, or a follow-up time from two visits.")
    dates = [column.name for column in draft.cases.schema.columns if column.kind == "date"]
    if len(dates) < 2:
        st.write("This needs two columns of dates.")
        return
    for name, (start, end, unit) in spans.items():
        st.write(literal(f"{name}: {unit} from {start} to {end}"))
    left, right = st.columns(2)
    first = left.selectbox("From", dates, None, key=key("from"))
    last = right.selectbox("To", [date for date in dates if date != first], None, key=key("to"))
    name = left.text_input("Name of the new column", key=key("span")).strip()
    unit = right.selectbox("Counted in", list(DAYS_IN), key=key("unit"))
    add = partial(draft.choosing, spans={**spans, name: (first, last, unit)})
    st.button(
        "Add the column", disabled=not (first and last and name), on_click=correct, args=[add]
    )
