"""REDCap's exports of records, raw or with labels, and its data dictionary."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casekin.arrays import Bools
from casekin.notices import Notice
from casekin.tables.frames import distinct_texts, text_of
from casekin.tables.notices import about
from casekin.tables.table import Declared, Table
from casekin.tables.text import as_code, as_text, fold_name, names_remarks

_EVENTS = {"redcap event name", "redcap repeat instrument", "redcap repeat instance"}
_EVENTS |= {"event name", "repeat instrument", "repeat instance"}
_OWN = re.compile(r"redcap .*|data access group|survey (identifier|timestamp)( \(\d+\))?")
_LABELLED_STATUS = re.compile(r"(?i)Complete\?( \(\d+\))?")
_BOX = re.compile(r"(?i)(.+?)___(\w+)|(.+) \(choice=(.*)\)")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_YES_NO = (("0", "No"), ("1", "Yes"))
_FIXED_CHOICES = {"yesno": _YES_NO, "truefalse": (("0", "False"), ("1", "True"))}
_DICTIONARY_STARTS = (["variable / field name", "form name"], ["field name", "form name"])
# Of the missing data codes that REDCap suggests, those that are unlikely as anything else.
_MISSING = ("NI", "UNK", "NASK", "ASKU", "NAVU", "NAV", "MSK", "[not completed]")
_BLANK, _UNTICKED = ("",), ("", "0", "Unchecked")


def is_dictionary(names: Sequence[str]) -> bool:
    return len(names) >= 11 and [fold_name(name) for name in names[:2]] in _DICTIONARY_STARTS


def with_redcap(table: Table, dictionaries: Iterable[Table]) -> Table:
    """Events and repeats give a record several rows, and each form a column for its status."""
    fields: dict[str, Declared] = {}
    forms: dict[str, str] = {}
    for dictionary in dictionaries:
        forms |= _forms(dictionary)
        own = _fields(dictionary, table)
        text = f"Labels and choices of {len(own):,} columns were taken from {dictionary.name}."
        if not own:
            text = f"{dictionary.name} describes none of the columns of {table.name}."
            text += " Export the records as raw data, without labels."
        table, fields = table.noting(Notice("dictionary", text)), fields | own
    ids = [name for name, said in fields.items() if said.role == "id"]
    ids += [name for name in table.columns if fold_name(name) == "record id"]
    # REDCap writes the record's id first. Where it comes last, the columns were turned round.
    order = list(table.columns)[:: -1 if list(table.columns)[-1] in ids else 1]
    first = [*ids, *order][0]
    last = [name for name in order if not names_remarks(name)][-1:]
    statuses = [n for n in order if n not in fields and _is_status(table, n, n in last)]
    raw = any(name.startswith("redcap_") for name in table.columns)
    labelled = any(map(_LABELLED_STATUS.fullmatch, statuses))
    if not (fields or raw or labelled or ids):
        return table

    stamps = [name.removesuffix("complete") + "timestamp" for name in statuses]
    aside = [n for n in table.columns if n in statuses or n in stamps or _is_own(n)]
    if not (fields or aside):
        return table
    declared = {name: table.declared.get(name, Declared()) for name in table.columns} | fields
    for name, said in declared.items():
        role = "shown" if name in aside else said.role
        missing = () if name == first else _missing_codes(table.columns[name], said)
        declared[name] = replace(said, role=role, missing=(*said.missing, *missing))
    repeats = len(table.columns[first].unique()) < len(table)
    if (raw or repeats) and not _EVENTS.isdisjoint(map(fold_name, order)):
        declared[first] = replace(declared[first], role="patient")
    asked = [name for name in order if name != first and not _is_own(name)]
    by_status = _by_status(asked, statuses, forms)
    return _with_unanswered_boxes(replace(table, declared=declared), fields, by_status)


def _forms(dictionary: Table) -> dict[str, str]:
    fields, forms, *_ = (map(as_text, cells.to_pylist()) for cells in dictionary.columns.values())
    return dict(zip(fields, forms, strict=True))


def _by_status(
    names: Sequence[str], statuses: Sequence[str], forms: dict[str, str]
) -> dict[str, list[str]]:
    """The columns of each form, by its status. Unless a dictionary says so, they end with it."""
    found: dict[str, list[str]] = {}
    following = ""
    for name in reversed(names):
        if name in statuses:
            following = name
        elif not names_remarks(name):
            named = f"{forms.get(name.partition('___')[0])}_complete"
            found.setdefault(named if named in statuses else following, []).append(name)
    return {status: form[::-1] for status, form in reversed(found.items())}


def _fields(dictionary: Table, table: Table) -> dict[str, Declared]:
    """REDCap fixes the order of a dictionary's columns, but names them in two ways."""
    columns = [list(map(as_text, cells.to_pylist())) for cells in dictionary.columns.values()]
    declared = {}
    for field, _, _, kind, label, choices, *_, identifier in zip(*columns[:11], strict=True):
        label = _plain(label)
        role = "shown" if identifier.lower() == "y" or kind in ("notes", "file") else ""
        pairs = (choice.partition(",") for choice in choices.split("|"))
        codes = tuple((code.strip(), _plain(text)) for code, _, text in pairs if _plain(text))
        if kind == "checkbox":
            for code, text in codes:
                box = f"{field}___{re.sub(r'[^a-z0-9]', '_', code.lower())}"
                declared[box] = Declared("category", role, f"{label}: {text}", codes=_YES_NO)
        elif kind in ("radio", "dropdown", *_FIXED_CHOICES):
            codes = _FIXED_CHOICES.get(kind, codes)
            declared[field] = Declared("category", role, label, codes=codes)
        else:
            declared[field] = Declared("text" if kind in ("notes", "file") else "", role, label)
    declared[columns[0][0]] = Declared(role="id", label=_plain(columns[4][0]))
    return {name: said for name, said in declared.items() if name in table.columns}


def _plain(label: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", label)).split())


def _is_own(name: str) -> bool:
    return fold_name(name) in _EVENTS or _OWN.fullmatch(fold_name(name)) is not None


def _is_status(table: Table, name: str, last: bool) -> bool:
    """A form's status is 0, 1 or 2. A question such as ``resection_complete`` is never 2."""
    if not (name.lower().endswith("_complete") or _LABELLED_STATUS.fullmatch(name)):
        return False
    texts = set(map(as_code, distinct_texts(table.columns[name])))
    if texts <= {"0", "1"}:
        return "1" not in texts or last
    return texts <= {"0", "1", "2"} or texts <= {"Incomplete", "Unverified", "Complete"}


def _missing_codes(cells: pa.Array, said: Declared) -> list[str]:
    """A project can make up its own, so whatever is none of a field's choices is one too."""
    choices = {text for choice in said.codes for text in choice}
    others = (text for text in distinct_texts(cells) if {text, as_code(text)}.isdisjoint(choices))
    return sorted(text for text in others if choices or text in _MISSING)


def _with_unanswered_boxes(
    table: Table, fields: dict[str, Declared], forms: dict[str, list[str]]
) -> Table:
    """A check box is exported as unticked even where nobody was asked."""
    columns, declared, blanked = dict(table.columns), dict(table.declared), []
    for status, form in forms.items():
        unfinished = _unfinished(table, form, status)
        questions: dict[str, dict[str, str]] = {}
        for found in filter(None, map(_BOX.fullmatch, form)):
            questions.setdefault(found[1] or found[3], {})[found[0]] = found[2] or found[4]
        for boxes in questions.values():
            # A missing data code is exported as one more box.
            described = not fields.keys().isdisjoint(boxes)
            codes = [
                box
                for box, code in boxes.items()
                if box not in fields and (described or code.upper() in _MISSING)
            ]
            unasked = ~_all_in(table, codes, _UNTICKED)
            unasked |= unfinished & _all_in(table, boxes, _UNTICKED)
            for box in boxes:
                if box in codes:
                    declared[box] = replace(declared[box], role="shown")
                elif (unasked & ~_all_in(table, [box], _BLANK)).any():
                    columns[box] = pc.if_else(unasked, None, columns[box])
                    blanked.append(box)
    text = "left blank where a missing code is ticked, or nothing in a form that was not filled in."
    table = replace(table, columns=columns, declared=declared)
    return table.noting(about(blanked, "cells-read", text)) if blanked else table


def _unfinished(table: Table, form: Sequence[str], status: str) -> Bools:
    """The rows whose form is incomplete or, in a project that never sets the status, empty."""
    boxes = [name for name in form if _BOX.fullmatch(name)]
    others = [name for name in form if name not in boxes]
    empty = _all_in(table, others, _BLANK) & _all_in(table, boxes, _UNTICKED)
    if not status:
        return empty & bool(others)
    incomplete = _all_in(table, [status], ("", "0", "Incomplete"))
    in_use = 2 * int(np.sum(~incomplete)) >= max(1, int(np.sum(~empty)))
    return incomplete if in_use else incomplete & empty & bool(others)


def _all_in(table: Table, names: Iterable[str], texts: Sequence[str]) -> Bools:
    """The rows in which each of these columns holds one of ``texts``."""
    rows = np.ones(len(table), dtype=bool)
    for name in names:
        cells = pc.dictionary_encode(text_of(table.columns[name]).fill_null(""))
        among = [as_code(text.strip()) in texts for text in cells.dictionary.to_pylist()]
        rows &= np.array(among, dtype=bool)[cells.indices.to_numpy()]
    return rows
