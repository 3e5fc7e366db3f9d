"""A note as sentences and terms. A term that is not a present finding carries a mark."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from casekin.sources.notes.context import Context, announced, contexts, is_statement

# As in "fever (-)", "HIV -ve" and "ER- PR+", but not in "COPD- stable".
_MINUS = (
    r"\([-–−]\)|[-–−]ve\b"
    r"|(?-i:(?:(?<=[A-Z]{2})|(?<=[A-Z]\d)|(?<=[A-Z]\d\d))[-–−](?=$|[,;/).]| [A-Z]\w+[-–−+]))"
)
_TOKEN = re.compile(
    r"\b(?:[whr]/o|s/p|f/h)\b|(?<!gram)(?<=\w)-(?:free|negative)\b|\+ve\b|[^\W_]+(?:['’]t\b)?"
    rf"|(?P<minus>{_MINUS})|(?P<query>(?<![\w)?])\?(?= ?\w))|[,:;()•?]|(?<=\s)[-–—*](?=\s)",
    re.IGNORECASE,
)
# A question keeps its answer, as in "Fever? No.", and a list its numbers, as in "1. fever 2. rash".
_SENTENCE = re.compile(
    r"(?:[^.!?]|[.!?](?=\S)|\?(?= (?i:no|none|nil)(?:[.,;]|$))|(?<![\w)])\?"
    r"|(?<=[:,;] \d)\.|(?<= \d)\.(?= [a-z]))+[.!?]*"
)
_BULLET = re.compile(r"(?:[-–—*](?!ve\b)|[•·◦▪‣●○■>\uf0b7]|(?:\(?(?:\d\d?|[a-z])[.)]|o)(?=\s))\s*")
_UNFINISHED = re.compile(
    r"(?:\b(?i:not|nor|or|and|of|for|any|without)|(?<![:?–—-] )\b(?:[Nn]o|(?i:denie[sd]))|,)$"
)
_HEADINGS = frozenset(
    "history examination exam assessment impression plan medications allergies results".split()  # noqa: SIM905
)
_BEGUN = re.compile(r":(?! ?(?i:no|none|nil)\b)[^.:]+$")
_FULL_LINE = 50  # letters
_ACRONYM = 5  # letters, at most
_ITEM = 5  # words, at most, of an item that has no bullet
# What a lone number or letter tells apart: type 1 is not type 2.
_GRADED = frozenset(
    "type stage grade class group hepatitis vitamin factor rads birads nyha ecog gleason".split()  # noqa: SIM905
)
_GRADE = re.compile(r"\d[a-d]?|[b-e]|(?:i{1,3}|iv|v)[a-d]?|a")
_COMMON = frozenset(
    "a about after all also an and any are as at be been before being between both by can could "  # noqa: SIM905
    "did do does during each for from had has have he her his in into is it its may of on or our "
    "she such than that the their there these they this those to was we were when which while who "
    "will with would but however evidence sign signs following +ve ?+".split()
)


@dataclass(frozen=True)
class NoteTerm:
    text: str
    start: int
    stop: int
    """Where its word stands in the sentence."""


@dataclass(frozen=True)
class Sentence:
    text: str
    heading: Context = Context.PRESENT
    """What the headings above it say of it."""

    def terms(self) -> Iterator[NoteTerm]:
        tokens = list(_TOKEN.finditer(self.text))
        words = list(map(_word, tokens))
        for place, context in enumerate(contexts(words, self.heading)):
            word, span = words[place], tokens[place].span()
            if context is None:
                continue
            if place and words[place - 1] in _GRADED and _GRADE.fullmatch(word):
                yield NoteTerm(f"{_mark(context)}{words[place - 1]}-{word}", *span)
            elif word not in _COMMON and len(word) > 1 and not word.isdigit():
                yield NoteTerm(_mark(context) + _singular(word), *span)


def wording(note: str) -> str:
    """All its terms, between spaces."""
    return " ".join(term.text for sentence in sentences(note) for term in sentence.terms())


@dataclass
class _Line:
    text: str
    indent: int
    bulleted: bool
    spaced: bool
    """Whether an empty line stands above it."""

    @property
    def depth(self) -> tuple[int, bool]:
        return self.indent, self.bulleted


@dataclass
class _Section:
    heading: _Line
    context: Context
    first: _Line | None = None

    def holds(self, line: _Line) -> bool:
        """Whether the list under the heading goes on with this line."""
        first = self.first or line
        if line.depth > self.heading.depth:  # bullets or indents show where the list ends
            return first.depth > self.heading.depth or not line.spaced
        if first.depth > self.heading.depth or line.depth < self.heading.depth:
            return False
        words = _words(line.text)
        if (self.first and line.spaced) or ":" in words or _HEADINGS.intersection(words[-1:]):
            return False
        if _breaks_style(first.text, line.text):
            return False
        short = all(len(item.split()) <= _ITEM for item in re.split("[,;]| or ", line.text))
        return (short or not self.first) and not is_statement(words)


def _breaks_style(first: str, line: str) -> bool:
    """Whether a line is written as a heading or as prose, where a list's first item was not."""
    if line.isupper():
        return len(line) > _ACRONYM and not first.isupper()
    stop = line.endswith(".") and not first.endswith(".") and not line.startswith(("or ", "and "))
    return stop or (first[:1].islower() and line[:2].istitle() and " " in line)


def sentences(note: str) -> list[Sentence]:
    found: list[Sentence] = []
    sections: list[_Section] = []
    for line in _lines(note):
        while sections and not sections[-1].holds(line):
            sections.pop()
        texts = [text for one in _SENTENCE.finditer(line.text) if (text := one[0].strip())]
        context = Context.PRESENT
        for section in sections:
            section.first = section.first or line
            context |= section.context
        # Only the first sentence of a line is an item, unless the line is set off as one.
        whole = bool(sections) and line.depth > sections[-1].heading.depth
        found += [
            Sentence(text, context if whole or not place else Context.PRESENT)
            for place, text in enumerate(texts)
        ]
        if own := _announces(line.text):
            sections.append(_Section(line, own))
        elif _BEGUN.search(line.text) and (own := _announces(line.text.rpartition(":")[0] + ":")):
            # The list began beside its heading, and only bullets or indents carry it on.
            sections.append(_Section(line, own, replace(line, indent=line.indent + 1)))
    return found


def _lines(note: str) -> list[_Line]:
    """Those that are not empty, with a line that was broken inside a sentence made whole."""
    lines: list[_Line] = []
    spaced, above = False, ""
    for raw in unicodedata.normalize("NFKC", note).expandtabs(4).splitlines():
        if not any(map(str.isalnum, text := raw.strip())):
            spaced = spaced or not text  # a rule under a heading is no gap
            continue
        if text.startswith(("#", "**")):  # a heading in Markdown
            text = text.replace("**", "").lstrip("# ")
        bullet = _BULLET.match(text)
        if lines and not (spaced or bullet) and _runs_on(above, text):
            lines[-1].text += f" {text}"
        else:
            own = text[bullet.end() :] if bullet else text
            lines.append(_Line(own, len(raw) - len(raw.lstrip()), bool(bullet), spaced))
        spaced, above = False, text
    return lines


def _runs_on(above: str, text: str) -> bool:
    """After a word that can't end a sentence, or where a full line ran out."""
    full = len(above) > _FULL_LINE and above[-1].isalnum() and text[0].islower()
    return bool(full or _UNFINISHED.search(above[-12:])) and not _announces(above)


def _announces(line: str) -> Context:
    last = re.split(r"[.!?] ", line)[-1]
    if not last.endswith((":", "-")) and len(last) > _FULL_LINE:
        return Context.PRESENT
    words = _words(re.sub(r"\s*:?-$", ":", last))
    answered = words[-2:-1] == [":"] and words[-1] in ("no", "negative", "denied", "denies", "nil")
    return Context.PRESENT if answered or last.endswith(".") else announced(words)


def _words(text: str) -> list[str]:
    return list(map(_word, _TOKEN.finditer(text)))


def _word(token: re.Match[str]) -> str:
    if token.lastgroup:
        return "-ve" if token["minus"] else "?+"
    return token[0].casefold().replace("’", "'")


def _mark(context: Context) -> str:
    """Whose it is, and then the strongest of the rest: what never was is not past."""
    marks = {Context.DENIED: "¬", Context.DOUBTED: "?", Context.PAST: "past:"}
    mark = next((text for one, text in marks.items() if one in context), "")
    return f"family:{mark.removesuffix('past:')}" if Context.RELATIVE in context else mark


def _singular(word: str) -> str:
    if len(word) > 4 and word.endswith("ies"):
        return f"{word[:-3]}y"
    if word.endswith(("shes", "sses")):
        return word[:-2]
    plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural else word
