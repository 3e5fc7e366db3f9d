"""The columns that say when a record was filed, and whether it still stands.

Names differ from system to system, so the first rows are looked at too.
"""

import re
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from casekin.arrays import Floats
from casekin.tables.record_columns import FILED, is_named
from casekin.tables.text import fold_name

PRELIMINARY, CORRECTED, VOID = "preliminary", "corrected", "void"
FIRMNESS = {VOID: -1, PRELIMINARY: 0, "": 1, CORRECTED: 2}
"""Of the reports of one result, the firmest that is known counts."""

SAMPLE = 300
_STATUSES = {
    VOID: r"(\w+ )?in error|error|erroneous|eie|wrong( patient)?|cancell?ed|deleted|void(ed)?"
    r"|invalid(ated)?|retracted|withdrawn|refuted|ruled out|storn(o|iert)|ungültig|fehleingabe"
    r"|gelöscht|annul(é|lato)e?|erreur( de saisie)?|anulad[oa]|geannuleerd",
    CORRECTED: r"correct(ed|ion)|amended|revised|modified|edited|korrigiert|korrektur|corrigée?"
    r"|corregido",
    PRELIMINARY: r"prelim(inary)?|interim|unverified|vorläufig|provisoire|preliminar",
}
_HL7 = {"f": "", "p": PRELIMINARY, "r": PRELIMINARY, "c": CORRECTED, "a": CORRECTED}
_HL7 |= dict.fromkeys("dwx", VOID)  # version 2, table 0085
_YES = frozenset({"1", "y", "yes", "true", "t", "x", "ja"})
_STATUS = r"((result|obs|observation|lab|test|record|report|verification) ?)?(status|state)"
_ANOTHER_TIME = (
    r".*(end|stop|disch|\bout|death|expir|due|next|follow|until|\bto\b|bis\b|fin\b|admi|birth"
    r"|resol|abate|duration|\bby\b|\bid\b|version).*"
)
_CLOCK_WORDS = r".*(time|zeit|offset|minute|hour|day|week).*"
_DATE = re.compile(r"\d{1,4}[-./ ]\w{1,9}[-./ ]\d{1,4}")
_LONGEST_DELAY = 30 * 86400.0


def status_of(text: str, heading: str) -> str:
    """What a cell says of its record, as a key of ``FIRMNESS``."""
    word = fold_name(text.replace("-", " "))
    if word in _YES and not is_named(_STATUS, heading):
        word = fold_name(heading).removeprefix("is ")
    elif word in _HL7:
        return _HL7[word] if is_named(_STATUS, heading) else ""
    return next((status for status, words in _STATUSES.items() if re.fullmatch(words, word)), "")


def filing_parts(
    names: Sequence[str],
    found: Mapping[str, str],
    settled: Collection[str],
    first_cells: Callable[[str], list[str]],
) -> dict[str, str]:
    """``known`` and ``status`` among the other ``names``, unless those parts are ``settled``."""
    free = {name: first_cells(name) for name in names if name not in found.values()}
    parts = {}
    if free and "known" not in {*found, *settled}:
        times, valued = first_cells(found["time"]), "value" in found
        later = (n for n in free if _is_filing_time(n, free[n], times, valued))
        # A revision comes after the first filing, so it tells most.
        if name := min(
            later, key=lambda n: (not is_revision(n), not is_named(FILED, n)), default=""
        ):
            parts["known"] = name
    if "status" not in found:
        options = [name for name in free if name not in parts.values()]
        telling = [n for n in options if any(status_of(text, n) for text in set(free[n]))]
        named = [n for n in options if is_named(_STATUS, n) or status_of("yes", n)]
        for name in [*telling, *named][:1]:
            parts["status"] = name
    return parts


def is_revision(heading: str) -> bool:
    return is_named(r".*(revis|correct|amend|korr).*", heading)


def _is_filing_time(name: str, cells: list[str], times: list[str], valued: bool) -> bool:
    """It is named so or, beside a value, it is always a little after the record's own time."""
    dated, filled = any(map(_DATE.match, times)), [cell for cell in cells if cell]
    if is_named(_ANOTHER_TIME, name.lower().replace("amend", "")):
        return False
    timely = _DATE if dated else re.compile(r"-?\d")
    if sum(bool(timely.match(cell)) for cell in filled) < 0.9 * len(filled):
        return False
    if is_named(FILED, name):
        return is_named(_CLOCK_WORDS + "|.*(date|datum| at| on)", name) or (dated and bool(filled))
    if not (valued and len(set(filled)) > 2 and (dated or is_named(_CLOCK_WORDS, name))):
        return False
    for day_first in (False, True):
        delays = _seconds(cells, dated, day_first) - _seconds(times, dated, day_first)
        delays = delays[~np.isnan(delays)]
        if (
            np.any(delays > 0)
            and np.mean(delays >= 0) > 0.95
            and np.median(delays) < _LONGEST_DELAY
        ):
            return True
    return False


def _seconds(cells: list[str], dated: bool, day_first: bool) -> Floats:
    if not dated:
        return pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(float)
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(cells, errors="coerce", format="mixed", dayfirst=day_first, utc=True)
    return (dates - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
