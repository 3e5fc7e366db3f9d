"""Answers as plain values for the command line, which a cluster's workers can send back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from casekin.answer.answer import Answer, answer_many
from casekin.answer.basis import Basis
from casekin.answer.outcomes import beside_the_outcome
from casekin.answer.question import Question
from casekin.cases.wording import outcome_words
from casekin.notices import Notice
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries

T = TypeVar("T")


@dataclass(frozen=True)
class Printout:
    title: str
    summary: list[str]
    rows: list[tuple[str, float, str, str]]
    notices: tuple[Notice, ...]
    header = ("id", "distance", "outcome", "compared on")

    @classmethod
    def of(cls, answer: Answer) -> "Printout":
        near, features = answer.neighbours, len(answer.matcher.encoding.fields)
        shared = [f"{count} of {features}" for count in answer.compared_on]
        outcomes = outcome_words(answer.cases, near.rows)
        for title, texts in beside_the_outcome(answer, near.rows):
            named = "" if title.startswith("Time to ") else f"{title}: "
            pairs = zip(outcomes, texts, strict=True)
            outcomes = [f"{said}; {named}{text}".removeprefix("; ") for said, text in pairs]
        rows = list(zip(near.ids, near.distances.tolist(), outcomes, shared, strict=True))
        return cls(f"Cases most like {near.query_id}", answer.telling.lines, rows, answer.notices)


def rendered(
    render: Callable[[Answer], T],
    question: Question,
    basis_on: Callable[[Matcher], Basis],
    matcher: Matcher,
    queries: Queries,
    progress: Progress = silent,
) -> list[T]:
    answers = answer_many(basis_on(matcher), question, queries, part(progress, 0, 0.7))
    found: list[T] = []
    answers.reverse()
    while answers:  # each is let go of, with all that it has worked out
        found.append(render(answers.pop()))
        progress(0.7 + 0.3 * len(found) / len(queries))
    return found
