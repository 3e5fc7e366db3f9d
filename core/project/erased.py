"""Knows an erased id again, without keeping it."""

import hmac
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

from casekin.cases.casebase import CaseBase
from casekin.storable import storable

_NAMED = 5


@storable("erased")
@dataclass(frozen=True)
class Erased:
    """Salted digests of the erased case ids and patient ids."""

    salt: str = ""
    digests: tuple[str, ...] = ()

    def adding(self, gone: CaseBase) -> "Erased":
        salted = Erased(self.salt or secrets.token_hex(16))
        digests = {*self.digests, *map(salted._digest, _names(gone))}
        return Erased(salted.salt, tuple(sorted(digests)))

    def warnings(self, before: CaseBase, after: CaseBase) -> tuple[str, ...]:
        """On the ids that ``after`` brings back."""
        if not self.digests:
            return ()
        fresh, known = set(_names(after)) - set(_names(before)), set(self.digests)
        back = sorted({name for role, name in fresh if self._digest((role, name)) in known})
        if not back:
            return ()
        more = f" and {len(back) - _NAMED:,} more" if back[_NAMED:] else ""
        return (
            f"This file brings back what was erased from this project: {', '.join(back[:_NAMED])}"
            f"{more}. Take those rows out of the file, unless the erasure no longer holds.",
        )

    def _digest(self, named: tuple[str, str]) -> str:
        role, name = named
        text = f"{role} {name.strip().casefold()}"
        return hmac.digest(self.salt.encode(), text.encode(), "sha256").hex()


def _names(cases: CaseBase) -> Iterable[tuple[str, str]]:
    """Row numbers are only labels, and another file's mean other patients."""
    if cases.has_ids:
        yield from (("id", name) for name in cases.ids)
    if column := cases.schema.with_role("patient"):
        yield from (("patient", name) for name in cases.frame[column].dropna().astype("str"))
