"""Whether a file still has the columns that its protocol was written for."""

from dataclasses import replace

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.notices import Notice, Remedy
from casekin.protocol.changing import KINDS, without_columns
from casekin.protocol.finder import Finder
from casekin.protocol.protocol import Protocol
from casekin.tables.notices import about
from casekin.tables.table import Table
from casekin.tables.text import quoted

_CODE = "columns-changed"
_HOLDS = {"number": "numbers", "category": "categories", "date": "dates", "text": "free text"}


def conformed(table: Table, protocol: Protocol) -> tuple[Table, Protocol]:
    """Refuses a table that lacks a column in use. A new column is shown, but not matched on."""
    if not protocol.columns:
        return table, protocol
    own = {
        n: None for n in table.columns if not (n in table.declared and table.declared[n].derivation)
    }
    finder = Finder(table.name, own)
    found = {name: finder.find(name) for name in protocol.columns}
    gone = dict.fromkeys(name for name, now in found.items() if now is None)
    used = {*found.values(), *finder.among((*protocol.match, *protocol.known, *protocol.ignore))}
    new = [name for name in own if name not in used]
    if (
        needed := [name for name in gone if name not in protocol.ignore]
    ) and _CODE not in protocol.accept:
        raise CasekinError(
            f"{table.name} lacks {quoted(needed, 50)}, which the protocol has"
            + f", and has {quoted(new, 12)}, which it has not" * bool(new)
            + ". Export the file as before, or accept the change.",
            Remedy("accept", _CODE),
        )
    notices = [about(gone, _CODE, "in the protocol, but not in this file.")] * bool(gone)
    if new:
        text = "new since the protocol was written, so shown but not matched on."
        notices.append(about(new, "new-columns", text, Remedy("match", ",".join(new[:12])), "safe"))
    protocol = without_columns(protocol, gone)
    views = {
        view: tuple(n for n in names if n not in gone) for view, names in protocol.views.items()
    }
    return table.noting(*notices), replace(protocol, ignore=(*protocol.ignore, *new), views=views)


def checked_kinds(cases: CaseBase, protocol: Protocol) -> CaseBase:
    """Refuses a column in use whose kind has changed, unless that is accepted or was asked for."""
    if not protocol.columns:
        return cases
    finder, changes = Finder(cases.name, cases.schema.by_name), []
    for name, kind in protocol.columns.items():
        column = cases.schema.by_name.get(finder.find(name) or "")
        if column is None or name in protocol.ignore:
            continue
        if column.kind != kind and not any(
            finder.among(getattr(protocol, key)) & {column.name} for key in KINDS
        ):
            changes.append(
                f'"{name}" held {_HOLDS.get(kind, kind)} and now holds {_HOLDS[column.kind]}'
            )
    if not changes:
        return cases
    text = f"In {cases.name}, {'; '.join(changes[:50])}."
    if _CODE not in protocol.accept:
        raise CasekinError(
            f"{text} Correct the file, or accept the change.", Remedy("accept", _CODE)
        )
    return cases.noting([Notice(_CODE, text)])
