"""Which columns are sets of codes, how their codes nest, and what was ruled out."""

from dataclasses import replace
from functools import partial

import streamlit as st

from casekin.cases.codes.systems import SYSTEMS
from casekin.cases.schema import Column
from casekin.reading.draft import Draft, with_kind
from casekin.sources.findings.ontologies import uploaded_hierarchy
from casekin.sources.findings.planning import FLAT
from casekin.tables.text import quoted
from casekin.tables.upload import Upload
from casekin.ui.cases.state import correct, key
from casekin.ui.text import literal

TITLE = "Codes and findings"
_MOST_OFFERED = 2000
_NESTINGS = {FLAT: "Not at all"} | {name: system.title for name, system in SYSTEMS.items()}


def show_codes(draft: Draft) -> None:
    schema = draft.cases.schema
    st.caption(
        "A list of diagnoses, drugs or findings is matched on as one set. A rare item that is "
        "shared counts most, and where the codes nest, a near relative earns part of a match."
    )
    for column in schema.coded:
        with st.container(border=True):
            _show_set(draft, column)
    parts = {name for column in schema.coded for name in schema.sources_of(column.name)}
    others = [
        c.name
        for c in schema.columns
        if c.role in ("feature", "shown") and c.kind != "date"
        if not (c.coding or c.derivation or c.name in parts)
    ][:_MOST_OFFERED]
    chosen = key("as-codes")

    def add() -> Draft:
        name = st.session_state[chosen]
        kept = tuple(other for other in draft.protocol.ignore if other != name)
        nesting = {**draft.protocol.hierarchy, name: FLAT}
        plain = with_kind(draft.protocol, name, None)
        return draft.under(replace(plain, ignore=kept, hierarchy=nesting))

    label = "Read another column as codes"
    st.selectbox(label, others, None, key=chosen, on_change=correct, args=[add])


def _show_set(draft: Draft, column: Column) -> None:
    coding, name, schema = column.coding, column.name, draft.cases.schema
    assert coding is not None
    sources = schema.sources_of(name)
    st.markdown(
        f"**{literal(column.title)}**" + literal(f", from {quoted(sources)}") * bool(sources)
    )
    nests, file, absent = st.columns(3)
    nestings = _NESTINGS | ({coding.nesting: coding.nesting} if coding.hierarchy else {})
    keys = {part: key(f"{part}-{name}") for part in ("hierarchy", "file", "absent")}

    def chosen(option: str) -> Draft:
        return draft.setting(option, name, st.session_state[keys[option]] or "")

    def uploaded() -> Draft:
        if (given := st.session_state[keys["file"]]) is None:
            return draft
        hierarchy = uploaded_hierarchy(Upload(given.name, given.getvalue()))
        return draft.setting("hierarchy", name, hierarchy.file)

    nests.selectbox(
        "How its codes nest",
        list(nestings),
        list(nestings).index(coding.nesting),
        nestings.__getitem__,
        key=keys["hierarchy"],
        on_change=correct,
        args=[partial(chosen, "hierarchy")],
    )
    file.file_uploader(
        "Or an ontology (OBO), or a table of code, parent and name",
        key=keys["file"],
        on_change=correct,
        args=[uploaded],
    )
    if not sources:
        lists = [
            c.name for c in schema.columns if c.kind in ("text", "category") and c is not column
        ]
        lists = [n for n in lists if schema.by_name[n].role in ("feature", "shown")]
        options = ["", *dict.fromkeys(filter(None, [coding.absent, *lists[:_MOST_OFFERED]]))]
        absent.selectbox(
            "What was ruled out is in",
            options,
            options.index(coding.absent),
            lambda other: other or "No column",
            key=keys["absent"],
            on_change=correct,
            args=[partial(_with_absent, draft, name, keys["absent"])],
        )


def _with_absent(draft: Draft, name: str, widget: str) -> Draft:
    """The column that it had until now is set aside."""
    other, said = st.session_state[widget], draft.protocol
    earlier = [c.coding.absent for c in draft.cases.schema.coded if c.coding and c.name == name]
    ignore = [n for n in (*said.ignore, *earlier) if n and n != other]
    return draft.choosing(absent={**said.absent, name: other}, ignore=tuple(ignore))
