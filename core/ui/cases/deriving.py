"""Grouping columns into views, and making new columns from others."""

from collections import Counter
from functools import partial

import streamlit as st

from casekin.cases.schema import Column
from casekin.reading.draft import Draft, with_split, with_view
from casekin.tables.text import counted, quoted
from casekin.ui.cases.state import correct, entry_key, key
from casekin.ui.text import literal

_MOST_OFFERED = 2000
_MOST_VIEWS = 30


def show_deriving(draft: Draft) -> None:
    views, spans = st.columns(2, border=True)
    with views:
        _show_views(draft)
    with spans:
        _show_derived(draft)
        _show_spans(draft)
        _show_splitting(draft)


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
    chosen = st.multiselect("Columns to group", names[:_MOST_OFFERED], key=entry_key("grouped"))
    left, right = st.columns(2)
    start = left.text_input("Or all whose name starts with", key=entry_key("prefix"))
    view = right.text_input("Name of the view", key=entry_key("view")).strip()
    chosen += [name for name in names if start and name.startswith(start)]
    group = partial(_grouped, draft, chosen, view)
    st.button("Group as a view", disabled=not (chosen and view), on_click=correct, args=[group])


def _grouped(draft: Draft, names: list[str], view: str) -> Draft:
    return draft.under(with_view(draft.protocol, names, view))


def _show_derived(draft: Draft) -> None:
    st.markdown("**New columns**")
    st.caption("They are made in the same way for added cases and for a patient.")
    made: dict[object, list[Column]] = {}
    for column in draft.cases.schema.derived:
        assert column.derivation is not None
        sources = column.derivation.sources
        made.setdefault(sources if len(sources) == 1 else column.name, []).append(column)
    for first, *others in made.values():
        assert first.derivation is not None
        text = f"{first.name}: {first.derivation.description}"
        if others:
            names = quoted(column.name for column in (first, *others))
            text = f"From {first.derivation.sources[0]}: {names}"
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.markdown(literal(text), width="stretch")
            remove = partial(draft.without_derived, first.name)
            name = key(f"remove-{first.name}")
            st.button("Remove", name, on_click=correct, args=[remove], type="tertiary")


def _show_spans(draft: Draft) -> None:
    dates = [column.name for column in draft.cases.schema.columns if column.kind == "date"]
    if len(dates) < 2:
        st.caption("With two columns of dates, the time between them can be added, such as an age.")
        return
    left, right = st.columns(2)
    first = left.selectbox("From", dates, None, key=entry_key("from"))
    last = right.selectbox(
        "To", [date for date in dates if date != first], None, key=entry_key("to")
    )
    name = left.text_input("Name of the new column", key=entry_key("span")).strip()
    unit = right.selectbox("Counted in", ["days", "years"], key=entry_key("unit"))
    add = partial(draft.with_span, name, (str(first), str(last), unit))
    st.button(
        "Add the column", disabled=not (first and last and name), on_click=correct, args=[add]
    )


def _show_splitting(draft: Draft) -> None:
    schema = draft.cases.schema
    used = {source for column in schema.derived for source in schema.sources_of(column.name)}
    names = [
        c.name
        for c in schema.columns
        if c.kind in ("category", "text") and c.role in ("feature", "shown")
        if not c.derivation and c.name not in used
    ]
    if not names:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Split a column of lists (a; b) or pressures (120/80)",
            names[:_MOST_OFFERED],
            None,
            key=entry_key("split"),
        )
        split = partial(draft.under, with_split(draft.protocol, name or ""))
        st.button("Split", disabled=not name, on_click=correct, args=[split])
