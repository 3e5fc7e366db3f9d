"""The terms of a note, with those that it denies kept apart. The rules are for English."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

DENIED = "¬"
_REACH = 6  # words after a denial, or after a comma in its list
_TOKEN = re.compile(r"[^\W_]+(?:['’]t\b)?|[,:;()]")
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S))+[.!?]*")
_NO_DENIAL = (
    r"not only|not (?:be |been )?(?:ruled out|excluded)|(?:cannot|can't) (?:be )?(?:exclude|rule)d?"
    r"(?: out)?|no (?:significant )?(?:change|increase|decrease|improvement)|gram negative"
    r"|(?:with or|whether or) (?:without|not)"
)
_BEFORE = (
    r"negative for|free of|absence of|no|not|never|neither|nor|without|den(?:y|ies|ied|ying)"
    r"|\w+n't|cannot"
)
_AFTER = (
    r"(?:(?:is|are|was|were|has been) )?(?:ruled out|excluded|absent|denied|negative"
    r"|not (?:seen|found|present|detected|observed))(?= [,;)]| and | but |$)"
    r"|: (?:no|none)(?= [,;]|$)"
)
_CUE = re.compile(f"(?:(?P<seeming>{_NO_DENIAL})|(?P<after>{_AFTER})|{_BEFORE})(?= |$)")
_TURNS = frozenset(
    "; : ( ) but however although though except yet apart aside whereas while which who because "  # noqa: SIM905
    "has reports presents complains admits shows now still".split()
)
_COMMON = frozenset(
    "a about after all also an and any are as at be been before being between both by can could "  # noqa: SIM905
    "did do does during each for from had has have he her his in into is it its may of on or our "
    "she such than that the their there these they this those to was we were when which while who "
    "will with would but however evidence sign signs".split()
)


@dataclass(frozen=True)
class Term:
    text: str
    start: int
    stop: int
    """Where its word stands in the sentence."""


def sentences(note: str) -> list[str]:
    found = (one[0].strip() for one in _SENTENCE.finditer(unicodedata.normalize("NFKC", note)))
    return [sentence for sentence in found if sentence]


def wording(note: str) -> str:
    """All its terms, between spaces."""
    return " ".join(term.text for sentence in sentences(note) for term in terms(sentence))


def terms(sentence: str) -> Iterator[Term]:
    tokens = list(_TOKEN.finditer(sentence))
    words = [token[0].casefold().replace("’", "'") for token in tokens]
    denied, cues = _denials(words)
    for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
        if place not in cues and word not in _COMMON and len(word) > 1 and not word.isdigit():
            yield Term(DENIED * (place in denied) + _singular(word), *token.span())


def _denials(words: list[str]) -> tuple[set[int], set[int]]:
    """The places of the words that are denied, and of those that deny them."""
    denied: set[int] = set()
    cues: set[int] = set()
    place = 0
    while place < len(words):
        ahead = " ".join(words[place : place + 6]) + " …" * (place + 6 < len(words))
        cue = _CUE.match(ahead)
        length = cue[0].count(" ") + 1 if cue else 1
        if cue and not cue["seeming"]:
            cues.update(range(place, place + length))
            listing = cue[0].startswith(("den", "negative for"))
            after = cue["after"]
            denied.update(
                _behind(words, place) if after else _ahead(words, place + length, listing)
            )
        place += length
    return denied, cues


def _ahead(words: list[str], start: int, listing: bool) -> range:
    """A comma ends the denial, unless a list goes on: "no fever, cough or rash"."""
    end = next((p for p in range(start, min(len(words), start + 60)) if words[p] in _TURNS), None)
    clause, left = words[start : end or start + 60], _REACH
    for offset, word in enumerate(clause):
        left -= 1
        if word == ",":
            if not (listing or {"or", "nor"} & set(clause[offset : offset + 12])):
                return range(start, start + offset)
            left = _REACH
        elif left < 0:
            return range(start, start + offset)
    return range(start, start + len(clause))


def _behind(words: list[str], stop: int) -> range:
    start = stop
    while start > max(stop - 4, 0) and words[start - 1] not in {",", "and", "with", *_TURNS}:
        start -= 1
    return range(start, stop)


def _singular(word: str) -> str:
    if len(word) > 4 and word.endswith("ies"):
        return f"{word[:-3]}y"
    plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural else word
