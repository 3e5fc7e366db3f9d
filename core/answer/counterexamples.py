"""The closest cases that did not turn out as the estimate suggests."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from casekin.cases.wording import outcome_words
from casekin.evidence.explain.reasons import Reason

if TYPE_CHECKING:
    from casekin.answer.answer import Answer

_CASES = 3
_DIFFERENCES = 4


@dataclass(frozen=True)
class Counterexample:
    id: str
    outcome: str
    similarity: float
    differences: tuple[Reason, ...]
    """Those that the distance counts, then large ones that it does not."""


def closest_otherwise(answer: "Answer") -> list[Counterexample]:
    if answer.statement is None:
        return []
    other = answer.statement.otherwise()[1] & answer.cases.target.known
    if answer.allowed is not None:
        other &= answer.allowed
    near = answer.matcher.search(answer.query, _CASES, allowed=other)[0]
    similarities = answer.matcher.similarity(near.distances).tolist()
    found = []
    for case, outcome, similarity in zip(
        near.ids, outcome_words(answer.cases, near.rows), similarities, strict=True
    ):
        reasons = answer.reasons(case)
        differences = (*reasons.separating, *reasons.ignored)[:_DIFFERENCES]
        found.append(Counterexample(case, outcome, similarity, differences))
    return found
