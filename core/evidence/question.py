"""One patient put to one cohort: what the detailed evidence starts from."""

from dataclasses import dataclass
from functools import cached_property

from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.evidence.calibration import Calibration
from casekin.evidence.estimates import count_votes
from casekin.evidence.outlooks import ClassOutlook, NumberOutlook, Outlook
from casekin.evidence.summary import Summary, outlooks, summarise
from casekin.evidence.votes import Votes
from casekin.evidence.wording import number, numbers, outcome_title, percent, percents
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries


@dataclass(frozen=True)
class Figure:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Measure:
    """The one figure by which outlooks are compared."""

    title: str
    is_share: bool
    label: int = 0
    """The class, for a class outcome."""

    @classmethod
    def of(cls, outlook: Outlook, label: int | None = None) -> "Measure":
        """A class outcome is followed in the class ``label``, or else in the likeliest."""
        title = outcome_title(outlook.cases)
        if isinstance(outlook, ClassOutlook):
            label = outlook.likeliest if label is None else label
            return cls(f"{title} = {outlook.cases.target.classes[label]}", True, label)
        if isinstance(outlook, NumberOutlook):
            return cls(f"Mean {title}", False)
        return cls(outlook.title, True)

    def read(self, outlook: Outlook | None) -> Figure | None:
        if isinstance(outlook, ClassOutlook):
            parts = (outlook.probabilities, *outlook.interval)
            return Figure(*(float(part[self.label]) for part in parts))
        if isinstance(outlook, NumberOutlook):
            return Figure(outlook.mean, *outlook.interval)
        if outlook is None or outlook.reading is None:
            return None
        return Figure(outlook.reading.value, outlook.reading.low, outlook.reading.high)

    def text(self, value: float) -> str:
        return percent(value) if self.is_share else number(value)

    def span(self, low: float, high: float) -> str:
        return percents(low, high) if self.is_share else numbers(low, high)

    def said(self, outlook: Outlook | None) -> str:
        if (figure := self.read(outlook)) is None:
            return "no estimate"
        return f"{self.text(figure.value)} ({self.span(figure.low, figure.high)})"


@dataclass(frozen=True, eq=False)
class Question:
    matcher: Matcher
    calibration: Calibration
    query: Queries
    allowed: Bools | None = None
    horizon: float | None = None
    competing: tuple[str, ...] = ()

    @property
    def cases(self) -> CaseBase:
        return self.matcher.cases

    @cached_property
    def summary(self) -> Summary:
        return summarise(
            self.matcher,
            self.calibration,
            self.query,
            allowed=self.allowed,
            horizon=self.horizon,
            competing=self.competing,
        )

    def votes_for(self, queries: Queries) -> Votes:
        return count_votes(self.matcher, self.calibration, queries, self.allowed)

    def outlooks(self, votes: Votes) -> list[Outlook | None]:
        """The patient's outlook under each row of ``votes``; None where it holds no case."""
        copies = self.query.varied(self.query.codes.repeat(len(votes.rows), axis=0))
        outlook_of = outlooks(
            self.cases, self.calibration, copies, votes, self.horizon, self.competing
        )
        return [outlook_of(row) if votes.effective[row] else None for row in range(len(copies))]
