"""The names of the months, in the languages that registries are kept in."""

from functools import cache

_ENGLISH = "january february march april may june july august september october november december"
_IN_ENGLISH = {
    name[:length]: number for number, name in enumerate(_ENGLISH.split(), 1) for length in (3, 4, 9)
}
_LANGUAGES = "bg ca cs da de el es et fi fr hr hu id it lt lv nb nl pl pt ro ru sk sl sv tr uk"


def month_number(word: str) -> int:
    """From 1 to 12 for a month's name or its usual short form, in lower case; else 0."""
    return _IN_ENGLISH.get(word) or (_in_other_languages().get(word, 0) if len(word) > 2 else 0)


@cache
def _in_other_languages() -> dict[str, int]:
    """Without a word that is one month in one language and another in the next, as "listopad"."""
    from babel import Locale

    meant: dict[str, set[int]] = {}
    for language in _LANGUAGES.split():
        for widths in Locale.parse(language).months.values():
            for width in ("wide", "abbreviated"):
                for number, name in widths[width].items():
                    word = name.lower().rstrip(".").split()[-1]
                    meant.setdefault(word, set()).add(number)
    meant.setdefault("mrz", {3})  # as Windows shortens the German name
    known = {word: min(numbers) for word, numbers in meant.items() if len(numbers) == 1}
    starts: dict[str, set[int]] = {}
    for word, numbers in meant.items():
        starts.setdefault(word[:3], set()).update(numbers)
    return {start: min(numbers) for start, numbers in starts.items() if len(numbers) == 1} | known
