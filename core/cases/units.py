"""Units: what a spelling means, and how one converts to another."""

import re

DAYS_IN = {
    "minutes": 1 / 1440,
    "hours": 1 / 24,
    "days": 1.0,
    "weeks": 7.0,
    "months": 365.25 / 12,
    "years": 365.25,
}

_TIME_WORDS = {
    word: unit
    for unit, words in {
        "minutes": "min mins minute minutes",
        "hours": "h hr hrs hour hours stunden",
        "days": "d day days tage tagen jours dias",
        "weeks": "w wk wks week weeks wochen",
        "months": "m mo mos mon mth mths month months monate monaten mois meses",
        "years": "a y yr yrs yo year years jahre jahren ans",
    }.items()
    for word in words.split()
}


def time_unit_of(spelling: str) -> str:
    """The key of ``DAYS_IN`` that a unit known to be one of time stands for, or else empty."""
    return _TIME_WORDS.get(spelling.strip(" .").casefold(), "")


def time_unit_in(name: str) -> str:
    """The one unit of time that a column's name mentions, as in ``OS_MONTHS`` or ``survDays``."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    units = {time_unit_of(word) for word in words if len(word) > 1 and word != "min"} - {""}
    # "5-year survival (days)" names two, and the one in brackets is the unit.
    if bracketed := re.search(r"[(\[]\s*(?:in )?(\w+)\s*[)\]]", name):
        units = {time_unit_of(bracketed[1])} - {""} or units
    ending = re.search(r"(day|week|month|year)s$", name.casefold())
    if not units and ending:
        return ending[0]
    return units.pop() if len(units) == 1 else ""
