"""Records, visits and the index time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from casekin.cases.timing import TimeChoices
from casekin.cases.units import DAYS_IN
from casekin.reading.corrections.records import (
    event_names,
    record_count,
    record_files,
    with_record_columns,
    with_record_files,
    with_timing,
)
from casekin.reading.draft import Draft
from casekin.sources.records.visits import likely_visits
from casekin.sources.records.wording import index_words
from casekin.tables.record_columns import PARTS, Headings, UnnamedParts
from casekin.tables.text import counted
from casekin.tables.upload import Upload
from casekin.ui.cases.state import correct, key
from casekin.ui.state import workspace
from casekin.ui.text import literal

TITLE = "Over time"
_MOST_OFFERED = 2000


def is_over_time(draft: Draft) -> bool:
    """Whether the cases have records or visits, or rows that may well be visits."""
    cases = draft.cases
    repeated = cases.patients.max() + 1 < len(cases)
    return cases.schema.timing is not None or (repeated and bool(likely_visits(cases)))


def show_over_time_first(draft: Draft) -> None:
    """Above the outcome, and open until the moment of comparison has been named."""
    timing, count = draft.cases.schema.timing, _count(draft)
    facts = [counted(count, "record")] * bool(count)
    if timing and timing.has_index:
        facts.append(
            f"{'each visit at' if timing.visits else 'matched as at'} {index_words(timing)}"
        )
    elif not count:
        facts.append("are these rows visits?")
    title = literal(f"{TITLE}: {', '.join(facts)}")
    with st.expander(title, not (timing and timing.has_index), icon=":material/timeline:"):
        show_over_time(draft)


def show_over_time(draft: Draft) -> None:
    moment, files = st.columns([2, 1], gap="medium")
    with moment:
        _show_choices(draft)
    with files:
        _show_uploader(draft)
        _show_columns(draft)


def _count(draft: Draft) -> int:
    return workspace().kept("record-count", lambda: record_count(draft.cases))


def _show_choices(draft: Draft) -> None:
    cases, now, has_records = draft.cases, draft.protocol.timing, bool(_count(draft))
    columns = [c for c in cases.schema.columns[:_MOST_OFFERED] if not c.derivation]
    likely = likely_visits(cases) if cases.patients.max() + 1 < len(cases) else []
    visits = st.toggle(
        "Each row is a visit",
        bool(now.visit or (likely and not has_records)),
        key=key("visits"),
        help="Follow-up then counts from each visit, and a visit sees only its own past.",
    )
    if not (visits or has_records or now.visit):
        st.caption("For several rows a patient, switch this on. For timed values, add records.")
        return
    times = [c.name for c in columns if c.kind == "date" or c.name in likely]
    times += [
        c.name
        for c in columns
        if c.kind == "number" and c.role != "outcome" and c.name not in times
    ]
    grid = st.grid(3, min_column_width=150, gap="xsmall", vertical_alignment="bottom")
    chosen, patient, unit = TimeChoices(loose=now.loose), None, ""
    if visits:
        names = [column.name for column in columns if column.role != "id"]
        patient = _choose(grid, "patient", "Patient", names, cases.schema.with_role("patient"))
        visit = _choose(grid, "visit", "Time of the visit", times, now.visit or "".join(likely[:1]))
        chosen = replace(chosen, visit=visit)
    elif has_records:
        about = (
            "Nothing recorded after it is matched on. Choose a column, or type a time such as 48h, "
            "a date, or a column with a delay, such as admitted+24h."
        )
        at = _choose(grid, "at", "Index time", times, now.at, "A column, 48h or a date", about)
        chosen = replace(chosen, at=at)
    if visits or has_records:
        about = "Left blank, the latest value may be of any age, and its course covers two years."
        chosen = replace(
            chosen, look_back=_type(grid, "back", "Look back", now.look_back, "Such as 30d", about)
        )
    timing = cases.schema.timing
    if timing and not timing.unit and draft.files:
        unit = _choose(
            grid, "time-unit-records", "Unit of these times", list(DAYS_IN), "", "Not known"
        )
    if names := event_names(cases):
        chosen = _ask_event(grid, now, chosen, names, times)
    if has_records and (now.loose or any(note.option == "ids" for note in draft.notes)):
        loose = st.checkbox(
            "p057 in the records is the case P57", now.loose, key=key("loose-records")
        )
        chosen = replace(chosen, loose=loose)
    changed = (
        chosen != now or bool(unit) or (visits and patient != cases.schema.with_role("patient"))
    )
    st.button(
        "Apply",
        key("timing"),
        type="primary",
        disabled=not changed or (visits and not (patient and chosen.visit)),
        on_click=correct,
        args=[partial(with_timing, draft, chosen, patient, unit)],
    )


def _ask_event(
    grid: Any, now: TimeChoices, chosen: TimeChoices, names: list[str], times: list[str]
) -> TimeChoices:
    codes = grid.multiselect(
        "Outcome: the first of",
        list(dict.fromkeys([*now.event_codes, *names[:_MOST_OFFERED]])),
        now.event_codes,
        placeholder="Not from the records",
        accept_new_options=True,
        select_all=False,
        key=key("event-codes"),
        help="The time to the first of these records after the index time. Whoever had one before "
        "is left out. Type a code, or its start followed by *.",
    )
    if not codes:
        return chosen
    return replace(
        chosen,
        event_codes=tuple(codes),
        within=_type(grid, "within", "Within", now.within, "Any time"),
        observed_until=_choose(
            grid, "until", "Observed until", times, now.observed_until, "As the records show"
        ),
    )


def _choose(
    grid: Any,
    name: str,
    label: str,
    options: list[str],
    value: str | None,
    hint: str = "Choose",
    about: str = "",
) -> str:
    """With ``about``, which says what else may be typed, it takes any text."""
    options = list(dict.fromkeys([*options, *filter(None, [value])]))
    st.session_state.setdefault(key(f"time-{name}"), value or None)
    found = grid.selectbox(
        label, options, None, key=key(f"time-{name}"), placeholder=hint, help=about or None,
        accept_new_options=bool(about),
    )  # fmt: skip
    return (found or "").strip()


def _type(grid: Any, name: str, label: str, value: str, hint: str, about: str | None = None) -> str:
    more = {"placeholder": hint, "help": about, "autocomplete": "off"}
    return grid.text_input(label, value, key=key(f"time-{name}"), **more).strip()


def _show_columns(draft: Draft) -> None:
    if not (files := record_files(draft)):
        return
    with st.popover("Columns of the records", width="stretch", key=key("record-columns")):
        chosen: Headings = ()
        for number, file in enumerate(files):
            st.caption(literal(file.name))
            chosen += _ask_parts(f"file-{number}", file.offered, dict(file.headings))
        read = partial(with_record_columns, draft, chosen)
        st.button("Read them again", type="primary", on_click=correct, args=[read])


def _ask_parts(file: str, names: Sequence[str], found: Mapping[str, str]) -> Headings:
    grid = st.grid(3, min_column_width=130, gap="xsmall")
    return tuple(
        (
            part,
            _choose(
                grid, f"{file}-{part}", part.capitalize(), list(names), found.get(part), "None"
            ),
        )
        for part in PARTS
    )


def _show_uploader(draft: Draft) -> None:
    """Files whose columns were not recognised wait with the cases, and go when these change."""
    waiting: list[Any] = workspace().kept("records-waiting", list)
    name = key("records")

    def add(files: list[Upload], headings: Headings = ()) -> Draft:
        try:
            return with_record_files(draft, files, headings)
        except UnnamedParts as error:
            waiting[:] = files, error.names, error.found
            raise

    def uploaded() -> None:
        waiting.clear()
        if files := [Upload(file.name, file.getvalue()) for file in st.session_state[name]]:
            correct(partial(add, files))

    st.file_uploader(
        "Add records: id, time, name, value and perhaps unit, or FHIR or OMOP",
        accept_multiple_files=True,
        key=name,
        on_change=uploaded,
    )
    if waiting:
        files, names, found = waiting
        read = partial(add, files, _ask_parts("waiting", names, found))
        st.button("Read the records", type="primary", on_click=correct, args=[read])
