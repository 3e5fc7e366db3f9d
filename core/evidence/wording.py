"""Figures as a clinician reads them."""

import math


def percent(share: float) -> str:
    """Rounding never turns a doubt into a certainty."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def percents(low: float, high: float) -> str:
    """An interval, with as many decimals as keep its ends apart."""
    digits = next((d for d in range(4) if f"{low:.{d}%}" != f"{high:.{d}%}"), 0)
    return f"{100 * low:.{digits}f}–{100 * high:.{digits}f}%"


def in_100(share: float) -> str:
    """Whole people out of 100. An estimate is never none or all."""
    people = round(100 * share)
    return "fewer than 1" if people < 1 else "more than 99" if people > 99 else str(people)


def in_100_span(low: float, high: float) -> str:
    """An interval in whole people, which never closes to a point."""
    first, last = round(100 * low), round(100 * high)
    if first == last:
        first = min(math.floor(100 * low), 99)
        last = max(math.ceil(100 * high), first + 1)
    return f"{first} to {last}"


def together(parts: list[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def number(value: float, digits: int = 3) -> str:
    """``digits`` significant digits, but every digit before the point."""
    if value == 0:
        return "0"
    text = f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def numbers(low: float, high: float) -> str:
    digits = next((d for d in range(3, 13) if number(low, d) != number(high, d)), 3)
    return f"{number(low, digits)} to {number(high, digits)}"
