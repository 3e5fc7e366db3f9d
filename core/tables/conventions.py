"""What REDCap and PyRadiomics mean by the columns of their CSV exports."""

import html
import re
from dataclasses import replace

from casekin.errors import CasekinError
from casekin.tables.table import Declared, Note, Table
from casekin.tables.text import as_text, fold_name

_EVENTS = {"redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance"}
_YES_NO = (("0", "No"), ("1", "Yes"))
_FIXED_CHOICES = {"yesno": _YES_NO, "truefalse": (("0", "False"), ("1", "True"))}
_DICTIONARY_STARTS = (["variable / field name", "form name"], ["field name", "form name"])


def with_conventions(tables: list[Table]) -> list[Table]:
    """The tables with what their makers' conventions declare. A dictionary is used up."""
    dictionaries = [table for table in tables if _is_dictionary(table)]
    tables = [table for table in tables if table not in dictionaries]
    if dictionaries and not tables:
        raise CasekinError(
            f"{dictionaries[0].name} is a REDCap data dictionary, which holds no cases. "
            "Open it together with the export of the records."
        )
    for dictionary in dictionaries:
        tables = [_with_dictionary(table, dictionary) for table in tables]
    return [_pyradiomics(_redcap(table)) for table in tables]


def _is_dictionary(table: Table) -> bool:
    names = [fold_name(name) for name in list(table.columns)[:2]]
    return names in _DICTIONARY_STARTS and len(table.columns) >= 11


def _with_dictionary(table: Table, dictionary: Table) -> Table:
    """REDCap fixes the order of a dictionary's columns, but names them in two ways."""
    columns = [list(map(as_text, cells.to_pylist())) for cells in dictionary.columns.values()]
    declared = {}
    for field, _, _, kind, label, choices, _, _, _, _, identifier in zip(
        *columns[:11], strict=True
    ):
        label = " ".join(html.unescape(re.sub(r"<[^<>]+>", " ", label)).split())
        role = "shown" if identifier.lower() == "y" or kind in ("notes", "file") else ""
        pairs = (choice.partition(",") for choice in choices.split("|"))
        codes = tuple((code.strip(), text.strip()) for code, _, text in pairs if text.strip())
        if kind == "checkbox":
            for code, text in codes:
                box = f"{field}___{re.sub(r'[^a-z0-9]', '_', code.lower())}"
                declared[box] = Declared("category", role, f"{label}: {text}", codes=_YES_NO)
        elif kind in ("radio", "dropdown", *_FIXED_CHOICES):
            declared[field] = Declared(
                "category", role, label, codes=_FIXED_CHOICES.get(kind, codes)
            )
        else:
            declared[field] = Declared("text" if kind in ("notes", "file") else "", role, label)
    declared = {name: said for name, said in declared.items() if name in table.columns}
    if not declared:
        text = f"{dictionary.name} describes none of the columns of {table.name}."
        return table.noting(Note(f"{text} Export the records as raw data, without labels."))
    if columns[0][0] in declared:
        declared[columns[0][0]] = Declared(role="id", label=declared[columns[0][0]].label)
    text = f"Labels and choices of {len(declared):,} columns were taken from {dictionary.name}."
    return replace(table, declared={**table.declared, **declared}).noting(Note(text))


def _redcap(table: Table) -> Table:
    """Events and repeats give a record several rows, and each form a column for its status."""
    first = next(iter(table.columns))
    repeats = not _EVENTS.isdisjoint(table.columns)
    if not repeats and not (
        first.lower() == "record_id" or table.declared.get(first, Declared()).role
    ):
        return table
    declared = dict(table.declared)
    for name in table.columns:
        if name.startswith("redcap_") or name.lower().endswith("_complete"):
            declared[name] = replace(declared.get(name, Declared()), role="shown")
    if repeats:
        declared[first] = replace(declared.get(first, Declared()), role="patient")
    return replace(table, declared=declared)


def _pyradiomics(table: Table) -> Table:
    """The diagnostics describe the software and the scan, not the patient."""
    if "diagnostics_Versions_PyRadiomics" not in table.columns:
        return table
    aside = [n for n in table.columns if n.startswith("diagnostics_") or n in ("Image", "Mask")]
    return replace(
        table, declared={**table.declared, **dict.fromkeys(aside, Declared("", "shown"))}
    )
