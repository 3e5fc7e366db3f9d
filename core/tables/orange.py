"""Orange's headers: three rows, or one with flags before the names."""

import re

from casekin.notices import Notice, Remedy
from casekin.tables.table import Declared, Header, Rows

_KINDS = {
    **dict.fromkeys(["c", "continuous"], "number"),
    **dict.fromkeys(["d", "discrete"], "category"),
    **dict.fromkeys(["s", "string", "text"], "text"),
    **dict.fromkeys(["t", "time", ""], ""),
}
_ROLES = {
    **dict.fromkeys(["c", "class"], "outcome"),
    **dict.fromkeys(["m", "meta", "i", "ignore", "w", "weight"], "shown"),
    "": "",
}
_FLAGGED = re.compile(r"(?=[^#])([cmiw]?)([CDST]?)([cmiw]?)#(?!\d*$)(.+)")


def orange_header(head: Rows) -> Header | None:
    if not (header := _three_rows(head) or _one_row(head)):
        return None
    note = Notice(
        "format", "Read as an Orange table, with its types and roles.", Remedy("header", "ROW")
    )
    return Header(header.names, header.start, header.declared, (note,), blanks=("~",))


def _three_rows(head: Rows) -> Header | None:
    """Below the names come a row of types, or of a category's values, and a row of roles."""
    if len(head) < 4 or not any(head[1]):
        return None
    kinds = [_KINDS.get(cell, "category" if " " in cell else None) for cell in head[1]]
    flags = ([word for word in cell.split() if "=" not in word] or [""] for cell in head[2])
    roles = [_ROLES.get(words[0]) for words in flags]
    if None in kinds or None in roles or not set(head[1]) & (_KINDS.keys() - {""}):
        return None
    if all(roles) and set(head[2]) <= set("cmiw"):  # cases whose values are single letters
        return None
    roles += [""] * (len(kinds) - len(roles))
    declared = [Declared(k or "", r or "") for k, r in zip(kinds, roles, strict=False)]
    return Header(head[0], 3, declared)


def _one_row(head: Rows) -> Header | None:
    """As in ``cD#outcome``: a small letter for the role and a capital for the type."""
    found = [_FLAGGED.fullmatch(cell) for cell in head[0]]
    if not any(found):
        return None
    names = [flags[4] if flags else cell for flags, cell in zip(found, head[0], strict=True)]
    declared = [
        Declared(_KINDS[flags[2].lower()], _ROLES[flags[1] or flags[3]]) if flags else Declared()
        for flags in found
    ]
    return Header(names, 1, declared)
