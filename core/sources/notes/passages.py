"""The passages that two notes share: pairs of sentences with telling words in common."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from casekin.sources.notes.words import NoteTerm, Sentence, sentences

_LEAST = 0.15  # the cosine below which two sentences share nothing worth showing
_AROUND = 120  # letters that are kept before the first shared word, and after the last

Marked = tuple[tuple[str, bool], ...]
"""A sentence in pieces, each with whether it is a shared word."""


@dataclass(frozen=True)
class Passage:
    patient: Marked
    case: Marked


def shared_passages(
    patient: str, case: str, rarity: Callable[[str], float], most: int
) -> list[Passage]:
    """The strongest first, with no sentence twice. "No fever" shares nothing with "fever"."""
    ours, theirs = ({one: list(one.terms()) for one in sentences(note)} for note in (patient, case))
    words = {one: {term.text for term in own} for one, own in (ours | theirs).items()}
    weights = {term: rarity(term) ** 2 for term in set().union(*words.values())}
    lengths = {one: math.sqrt(sum(weights[term] for term in own)) for one, own in words.items()}
    pairs = []
    for a in ours:
        for b in theirs:
            weight = sum(weights[term] for term in sorted(words[a] & words[b]))
            if weight and (cosine := weight / (lengths[a] * lengths[b])) >= _LEAST:
                pairs.append((round(cosine * math.sqrt(weight), 9), a, b))
    passages: list[Passage] = []
    for _, a, b in sorted(pairs, key=lambda pair: -pair[0]):
        if len(passages) < most and a in ours and b in theirs:
            both = words[a] & words[b]
            passages.append(Passage(_marked(a, ours.pop(a), both), _marked(b, theirs.pop(b), both)))
    return passages


def _marked(one: Sentence, own: list[NoteTerm], shared: Collection[str]) -> Marked:
    sentence = one.text
    found = [term for term in own if term.text in shared]
    place = max(found[0].start - _AROUND, 0)
    pieces = [("…", False)] * (place > 0)
    for term in found:
        pieces += [(sentence[place : term.start], False), (sentence[term.start : term.stop], True)]
        place = term.stop
    rest = sentence[place : place + _AROUND] + "…" * (len(sentence) > place + _AROUND)
    return (*pieces, (rest, False))
