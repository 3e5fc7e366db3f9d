"""The Validate page's choice of which patients to test on."""

import streamlit as st

from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Column
from casekin.evaluation.divisions import site_columns, time_columns, usual_start
from casekin.evaluation.plan import DEFAULT_CV, Plan
from casekin.evaluation.splits import Scheme
from casekin.project.workspace import Workspace
from casekin.tables.text import counted, fold_name
from casekin.tables.upload import Upload
from casekin.ui.mapping import ask_test_cases
from casekin.ui.text import literal
from casekin.ui.validate.state import kept, memory

_BY_LOT = (DEFAULT_CV, "10x3", "half-x10", "loo")
_TITLES = {
    "by": "Each site left out in turn",
    "after": "The later patients",
    "file": "A separate file",
}
_SITES = frozenset({"site", "centre", "center", "hospital", "clinic", "unit", "ward", "country"})


def ask_split(
    work: Workspace, cases: CaseBase, last: Plan | None, usual: str, key: str
) -> tuple[str | None, CaseBase | None]:
    """The plan's ``cv``, or else the cases to test on. It starts as in the ``last`` test."""
    sites, times = work.cached(
        "validate-splits", lambda: (site_columns(cases), time_columns(cases))
    )
    ways = [*_BY_LOT, *["by"] * bool(sites), *["after"] * bool(times), "file"]
    before = Scheme.parse(last.cv) if last and last.cv else Scheme(None)
    if last and (way := (last.cv or "file").partition(":")[0]) in ways:
        usual = way
    way = st.selectbox(
        "Patients to test on",
        ways,
        format_func=lambda way: _TITLES.get(way) or Scheme.parse(way).title,
        **kept(key, usual, ways),
    )
    if way == "file":
        return None, _ask_file(cases)
    if way == "by":
        likely = sorted(sites, key=lambda c: _SITES.isdisjoint(fold_name(c.title).split()))
        return str(Scheme(None, column=_ask_column("Site", likely, before).name)), None
    if way == "after":
        likely = sorted(
            times, key=lambda c: not ({"year", "date"} & set(fold_name(c.title).split()))
        )
        column = _ask_column("Date or year", likely, before)
        first = (before.column == column.name and before.start) or usual_start(cases, column)
        start = st.text_input("Test from", placeholder=first, **kept(f"from-{column.name}", first))
        return str(Scheme(None, column=column.name, start=(start or "").strip() or first)), None
    return way, None


def _ask_column(label: str, columns: list[Column], before: Scheme) -> Column:
    named = {column.name: column for column in columns}
    first = before.column if before.column in named else columns[0].name
    name = st.selectbox(
        label, list(named), format_func=lambda n: named[n].title, **kept(label, first, named)
    )
    return named[name]


def _ask_file(cases: CaseBase) -> CaseBase | None:
    """An uploader is empty after a visit to another page, so the cases that it gave are kept."""
    store = memory()
    files = st.file_uploader(
        "Other patients, with outcomes",
        accept_multiple_files=True,
        on_change=lambda: store.update(test=None),
    )
    if files:
        uploads = [Upload(file.name, file.getvalue()) for file in files]
        store["test"] = ask_test_cases(cases, uploads, key="validate")
    elif test := store.get("test"):
        st.caption(literal(f"{test.name}, uploaded earlier: {counted(len(test), 'case')}."))
    return store.get("test")
