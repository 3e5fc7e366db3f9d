"""Every outcome of a cohort for one patient, side by side."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from casekin.arrays import Ints
from casekin.cases.display import show
from casekin.cases.wording import outcome_title, outcome_words
from casekin.notices import Notice

if TYPE_CHECKING:
    from casekin.answer.answer import Answer

_CARRIED = ("leak", "follow-up")


@dataclass(frozen=True)
class OutcomeRow:
    name: str
    title: str
    estimate: str
    cohort: str
    doubt: str
    chosen: bool


def outcome_rows(answer: "Answer") -> list[OutcomeRow]:
    """None unless there are several."""
    return [_row(name, one, one.basis is answer.basis) for name, one in answer.each.items()]


def found_by(answer: "Answer") -> str:
    """Which distance found the cases; empty with one outcome."""
    if not answer.each:
        return ""
    distance = answer.matcher.distance
    learned = f"learned from {_lower(outcome_title(answer.basis.root.cases))}"
    learned = "which reads no outcome" if distance.held_out == "unsupervised" else learned
    return f"For every outcome the cases are found by one distance, {distance.title}, {learned}."


def outcome_lines(answer: "Answer") -> list[str]:
    lines = [
        f"  {row.title}: {row.estimate}"
        + f"; whole cohort {row.cohort}" * bool(row.cohort)
        + f". {row.doubt}" * bool(row.doubt)
        for row in outcome_rows(answer)
    ]
    return ["Every outcome, with its likely range:", *lines, found_by(answer)] if lines else []


def beside_the_outcome(answer: "Answer", rows: Ints) -> list[tuple[str, list[str]]]:
    """Titled columns for some stored cases: their other outcomes, and then their treatment."""
    others = [one.cases for one in answer.each.values() if one.basis is not answer.basis]
    columns = [(outcome_title(cases), outcome_words(cases, rows)) for cases in others]
    if treatment := answer.cases.schema.treatment:
        column = answer.cases.schema.by_name[treatment.column]
        given = answer.cases.frame[column.name].take(rows)
        columns.append((column.title, [show(column, one) or "Not recorded" for one in given]))
    return columns


def on_other_outcomes(answer: "Answer") -> Iterator[Notice]:
    """What makes another outcome's estimate wrong for every patient."""
    for one in answer.each.values():
        for notice in one.basis.notices:
            if (
                notice.code in _CARRIED or notice.grade == "open"
            ) and notice not in answer.basis.notices:
                text = f"{outcome_title(one.cases)}: {notice.text}"
                yield replace(notice, text=text)


def _row(name: str, answer: "Answer", chosen: bool) -> OutcomeRow:
    statement, summary = answer.statement, answer.summary
    if statement is None:
        return OutcomeRow(name, outcome_title(answer.cases), "no estimate", "", "", chosen)
    overall = statement.outlook.overall(statement.label)
    doubts = ["Little to go on."] * (answer.precedent == "weak")
    doubts += ["The estimate foretold this no better than chance."] * (not summary.skilled)
    cohort = statement.text(overall.value) if overall else ""
    said = statement.said(statement.outlook)
    return OutcomeRow(name, statement.title, said, cohort, " ".join(doubts), chosen)


def _lower(title: str) -> str:
    return f"t{title[1:]}" if title.startswith("Time to ") else f"“{title}”"
