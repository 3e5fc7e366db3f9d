"""The terms of a note, with those that it denies kept apart. The rules are for English."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

DENIED = "¬"
_REACH = 6  # words after a denial, or after a comma in its list
# As in "fever (-)", "HIV -ve" and "ER- PR+", but not in "COPD- stable".
_MINUS = (
    r"\([-–−]\)|[-–−]ve\b"
    r"|(?-i:(?:(?<=[A-Z]{2})|(?<=[A-Z]\d)|(?<=[A-Z]\d\d))[-–−](?=$|[,;/).]| [A-Z]\w+[-–−+]))"
)
_TOKEN = re.compile(
    r"\bw/o\b|(?<!gram)(?<=\w)-(?:free|negative)\b|\+ve\b|[^\W_]+(?:['’]t\b)?"
    rf"|(?P<minus>{_MINUS})|[,:;()•?]|(?<=\s)[-–—*](?=\s)",
    re.IGNORECASE,
)
# A question keeps its answer, as in "Fever? No."
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?=\S)|\?(?= (?i:no|none|nil)(?:[.,;\n]|$)))+[.!?]*")
# A line break inside a sentence: after a word that can't end one, or where a full line ran out.
_WRAPPED = re.compile(
    r"(?:(\b(?i:not|nor|or|and|of|for|any|without|denies|denied)|(?<![:?–—-] )\b[Nn]o|,)"
    r" *\n *(?=\w)|(^.{50,}\w) *\n *(?=[a-z]))",
    re.MULTILINE,
)
# What a lone number or letter tells apart: type 1 is not type 2.
_GRADED = frozenset(
    "type stage grade class group hepatitis vitamin factor rads birads nyha ecog gleason".split()  # noqa: SIM905
)
_GRADE = re.compile(r"\d[a-d]?|[b-e]|(?:i{1,3}|iv|v)[a-d]?|a")
_NO_DENIAL = (
    r"not only|not (?:be |been )?(?:ruled out|excluded)|(?:cannot|can't) (?:be )?(?:exclude|rule)d?"
    r"(?: out)?|no (?:significant )?(?:change|increase|decrease|improvement)|gram negative"
    r"|(?:with or|whether or) (?:without|not)"
)
_BEFORE = (
    r"negative for|free of|absence of|no|not|never|neither|nor|without|den(?:y|ies|ied|ying)"
    r"|\w+n't|cannot|w/o|nil|non|negative"
)
_AFTER = (
    r"(?:(?:is|are|was|were|has been) )?(?:ruled out|excluded|absent|denied|negative"
    r"|not (?:seen|found|present|detected|observed))(?= [,;)]| and | but |$)"
    r"|[:?–—-] (?:no|none|nil|never|neg|negative|denied|absent|-ve)(?= [,;]|$)"
    r"|neg(?= [,;)]|$)|-free|-negative|-ve"
)
_CUE = re.compile(f"(?:(?P<seeming>{_NO_DENIAL})|(?P<after>{_AFTER})|{_BEFORE})(?= |$)")
_TURNS = frozenset(
    "; : ? ( ) • - – — * but however although though except yet apart aside whereas while "  # noqa: SIM905
    "which who because has reports presents complains admits shows now still".split()
)
_COMMON = frozenset(
    "a about after all also an and any are as at be been before being between both by can could "  # noqa: SIM905
    "did do does during each for from had has have he her his in into is it its may of on or our "
    "she such than that the their there these they this those to was we were when which while who "
    "will with would but however evidence sign signs +ve".split()
)


@dataclass(frozen=True)
class Term:
    text: str
    start: int
    stop: int
    """Where its word stands in the sentence."""


def sentences(note: str) -> list[str]:
    lines = "\n".join(unicodedata.normalize("NFKC", note).splitlines())
    found = (one[0].strip() for one in _SENTENCE.finditer(_WRAPPED.sub(r"\1\2 ", lines)))
    return [sentence for sentence in found if sentence]


def wording(note: str) -> str:
    """All its terms, between spaces."""
    return " ".join(term.text for sentence in sentences(note) for term in terms(sentence))


def terms(sentence: str) -> Iterator[Term]:
    tokens = list(_TOKEN.finditer(sentence))
    words = [_word(token) for token in tokens]
    denied, cues = _denials(words)
    for place, (token, word) in enumerate(zip(tokens, words, strict=True)):
        mark = DENIED * (place in denied)
        if place and words[place - 1] in _GRADED and _GRADE.fullmatch(word):
            yield Term(f"{mark}{words[place - 1]}-{word}", *token.span())
        elif place not in cues and word not in _COMMON and len(word) > 1 and not word.isdigit():
            yield Term(mark + _singular(word), *token.span())


def _word(token: re.Match[str]) -> str:
    return "-ve" if token["minus"] else token[0].casefold().replace("’", "'")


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
            if cue["after"]:
                suffix = length == 1 and cue[0].startswith("-")
                denied.update([place - 1] if suffix else _behind(words, place))
            elif cue[0] == "negative":  # "HER2 negative tumour", or "a negative troponin"
                leads = not place or words[place - 1] in {",", *_COMMON, *_TURNS}
                denied.add(place + 1 if leads else place - 1)
            elif cue[0] == "non":
                denied.add(place + 1)
            else:
                denied.update(_ahead(words, place + length, cue[0]))
        place += length
    return denied, cues


def _ahead(words: list[str], start: int, cue: str) -> range:
    """A comma ends the denial, unless a list goes on: "no fever, cough or rash".

    Three or more bare words are a list too: "no fever, cough, rash".
    """
    listing = cue.startswith(("den", "negative for"))
    turns = _TURNS | {"and"} if cue.endswith(("not", "n't")) else _TURNS
    start += cue.startswith("den") and words[start : start + 1] == [":"]
    end = next((p for p in range(start, min(len(words), start + 60)) if words[p] in turns), None)
    clause, left = words[start : end or start + 60], _REACH
    items = " ".join(clause).split(",")
    listing |= len(items) > 2 and all(len(item.split()) == 1 for item in items[1:])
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
    if word.endswith(("shes", "sses")):
        return word[:-2]
    plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural else word
