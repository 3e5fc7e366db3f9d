"""The user's answer on which columns were known when the patient was first seen."""

from collections.abc import Collection
from dataclasses import replace

from casekin.notices import Notice
from casekin.reading.draft import Draft, with_role


def open_leaks(draft: Draft) -> list[Notice]:
    """The findings that the user has yet to answer."""
    columns = draft.cases.schema.by_name
    return [
        one for one in draft.suspects if one.code == "leak" and not columns[one.columns[0]].known
    ]


def is_answered(draft: Draft) -> bool:
    return any(column.known for column in draft.cases.schema.columns) and not open_leaks(draft)


def set_aside(draft: Draft) -> list[str]:
    """The columns that an earlier answer may have set aside, and another can bring back."""
    columns = draft.cases.schema.columns if is_answered(draft) else ()
    usable = (c for c in columns if c.role == "shown" and c.kind in ("number", "category"))
    ignored = {
        *draft.protocol.ignore,
        *(n.columns[0] for n in draft.notes if n.code == "set-aside"),
    }
    return [column.name for column in usable if column.name in ignored]


def asked_about(draft: Draft) -> list[str]:
    """Of thousands of genes, only those with a finding are asked about."""
    schema = draft.cases.schema
    names = [column.name for column in schema.features if column.view not in schema.wide_views]
    found = [suspect.columns[0] for suspect in draft.suspects if suspect.code == "leak"]
    return list(dict.fromkeys([*found, *names, *set_aside(draft)]))


def answering(draft: Draft, later: Collection[str]) -> Draft:
    """The ``later`` columns are only shown, and all others that were asked about were known."""
    schema, protocol = draft.cases.schema, draft.protocol
    known = tuple(name for name in asked_about(draft) if name not in later)
    for name in later:
        protocol = with_role(protocol, schema, name, "shown")
    for name in known:
        if schema.by_name[name].role == "shown":
            protocol = with_role(protocol, schema, name, "feature")
    return draft.under(replace(protocol, known=known))
