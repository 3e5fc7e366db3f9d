"""The summary's sentences, which the page, the command, the report and the history all use."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from casekin.answer.outcomes import outcome_lines
from casekin.answer.treatment_words import treatment_lines
from casekin.answer.waterfall import RECALIBRATED, Fall, waterfall
from casekin.evidence.wording import number, together
from casekin.tables.text import counted

if TYPE_CHECKING:
    from casekin.answer.answer import Answer

_PRECEDENT = {
    "good": "The cohort holds many patients like this one.",
    "weak": "Little to go on.",
    "none": "The cohort holds nobody comparable.",
}
_NATURE = "The estimate is a regression on the whole cohort, corrected by the similar patients."
_LARGE = 0.05  # an adjustment that is worth a sentence
_OPEN = (
    "No estimate is given while a question is open. Do not read the similar cases as a forecast."
)
_NO_ESTIMATE = "No estimate is given. Do not read the similar cases as a forecast."


@dataclass(frozen=True, eq=False)
class Telling:
    """A sentence that does not apply is empty."""

    answer: "Answer"

    @property
    def headline(self) -> str:
        answer = self.answer
        if answer.summary.questions and answer.summary.has_outcome:
            return _OPEN
        if answer.diagnoses:
            return answer.diagnoses.headline
        if answer.statement is None:
            return _NO_ESTIMATE if answer.summary.has_outcome else ""
        return answer.statement.headline(firm=answer.precedent == "good")

    @property
    def beside(self) -> list[str]:
        """The whole cohort's figure, and the other outcomes."""
        statement = self.answer.statement
        return [] if statement is None else _said(statement.in_cohort(), *statement.further())

    @property
    def precedent(self) -> str:
        precedent = self.answer.summary.precedent
        lead = "" if precedent.impossible else _PRECEDENT[precedent.level]
        return " ".join(_said(lead, *precedent.reasons))

    @property
    def source(self) -> str:
        """Who was counted, what happened to them, and how the cases shown relate to them."""
        if (statement := self.answer.statement) is None:
            return ""
        patients = counted(statement.outlook.patients, "similar patient")
        return " ".join(
            _said(f"From {patients}: {statement.among_counted()}.", self._adjusted, self._shown)
        )

    @property
    def nature(self) -> str:
        """What kind of figure the headline is, lest it be read as a count."""
        if (statement := self.answer.statement) is None or statement.figure is None:
            return ""
        return _NATURE

    @property
    def rules(self) -> str:
        answer = self.answer
        if answer.allowed is None:
            return ""
        rules = together([rule.told(answer.cases.schema) for rule in answer.applied])
        return f"Only cases with {rules}: {answer.allowed.sum():,} of {len(answer.cases):,}."

    @cached_property
    def waterfall(self) -> list[Fall]:
        return waterfall(self.answer)

    @property
    def method(self) -> list[str]:
        statement, cases = self.answer.statement, self.answer.summary.counted
        if statement is None:
            return []
        return _said(
            "Closer cases weigh more, so those counted are worth about "
            f"{number(cases.effective, 2)} patients. Each is then adjusted for how it differs from "
            "this patient, by what such differences went with in the whole cohort. That is no "
            "proof of cause.",
            "“Likely” is a 95% interval. It allows for chance and for the patient's blanks, but "
            "not for errors in the records or for what was never recorded.",
            statement.aside(),
        )

    @property
    def lines(self) -> list[str]:
        """The whole summary as plain text."""
        steps = [f"  {fall.words}: {fall.amount}" for fall in self.waterfall]
        compared = self.answer.compared
        more = outcome_lines(self.answer) + (treatment_lines(compared) if compared else [])
        if listed := self.answer.diagnoses:
            return _said(self.headline, self.precedent, self.rules, *listed.lines, *more)
        lead = self.headline, *self.beside, self.nature, self.precedent
        return _said(*lead, self.source and f"Count: {self.source}", self.rules, *steps, *more)

    @property
    def _adjusted(self) -> str:
        falls, statement = self.waterfall, self.answer.statement
        if statement is None or len(falls) < 3:
            return ""
        if abs(falls[-1].end - falls[0].end) < _LARGE * statement.scale:
            return ""
        way = np.sign(falls[-1].end - falls[0].end)
        most = max(falls[1:-1], key=lambda fall: way * (fall.end - fall.start))
        side = "higher" if way > 0 else "lower"
        if most.words == RECALIBRATED:
            return f"The estimate is {side} than theirs, above all as it is for the new site."
        if not most.feature:
            return f"The estimate is {side} than theirs, once adjusted to this patient."
        return f"The estimate is {side} than theirs, above all for this patient's {most.feature}."

    @property
    def _shown(self) -> str:
        near, rows = self.answer.neighbours, self.answer.summary.counted.rows
        both = int(np.isin(near.rows, rows).sum())
        if both < len(near):
            return f"Of the {counted(len(near), 'case')} shown, {both:,} are among them."
        if both == len(rows):
            return "All of them are shown."
        return f"The {f'{both:,} cases shown are' if both > 1 else 'case shown is'} the closest."


def _said(*sentences: str) -> list[str]:
    return [sentence for sentence in sentences if sentence]
