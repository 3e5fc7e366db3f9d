"""Figures as a clinician reads them."""

import math

from casekin.cases.casebase import CaseBase


def percent(share: float) -> str:
    """Rounding never turns a doubt into a certainty."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def percents(low: float, high: float) -> str:
    """An interval, with as many decimals as keep its ends apart."""
    digits = next((d for d in range(4) if f"{low:.{d}%}" != f"{high:.{d}%}"), 0)
    return f"{100 * low:.{digits}f}–{100 * high:.{digits}f}%"


def number(value: float, digits: int = 3) -> str:
    """``digits`` significant digits, but every digit before the point."""
    if value == 0:
        return "0"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def numbers(low: float, high: float) -> str:
    digits = next((d for d in range(3, 13) if number(low, d) != number(high, d)), 3)
    return f"{number(low, digits)} to {number(high, digits)}"


def cases_text(count: int, kind: str = "") -> str:
    return " ".join(filter(None, [f"{count:,}", kind, "case" if count == 1 else "cases"]))


def outcome_title(cases: CaseBase) -> str:
    outcome = cases.schema.outcome
    return "" if outcome is None else cases.schema.by_name[outcome.column].title
