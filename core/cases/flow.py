"""From the rows of the files to the patients that a figure counts."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools
from casekin.cases.casebase import CaseBase
from casekin.cases.treatment import options_of
from casekin.tables.text import counted, quoted


@dataclass(frozen=True)
class Stage:
    count: int
    noun: str
    said: str
    lost: tuple[tuple[str, int], ...] = ()
    """The reasons for which some do not reach the next stage, each with their number."""

    @property
    def text(self) -> str:
        return f"{counted(self.count, self.noun)} {self.said}"


def flow_of(cases: CaseBase) -> list[Stage]:
    gone, uncounted = _not_stored(cases), cases.timeline.uncounted
    stages = [Stage(len(cases) + sum(count for _, count in gone), "row", "read", gone)] * bool(gone)
    if cases.schema.outcome is None:
        return [*stages, Stage(len(cases), "case", f"stored, {_of(cases, slice(None))}")]
    lost = tuple((why, int(rows.sum())) for why, rows in uncounted.items())
    known = cases.target.known
    stages.append(Stage(len(cases), "case", "stored", lost))
    lost = _not_compared(cases) if cases.schema.treatment else ()
    stages.append(Stage(int(known.sum()), "case", f"counted, {_of(cases, known)}", lost))
    if cases.schema.treatment:
        left = int(known.sum()) - sum(count for _, count in lost)
        stages.append(Stage(left, "case", "in the comparison of treatments"))
    return stages


def _not_stored(cases: CaseBase) -> tuple[tuple[str, int], ...]:
    chosen = quoted(name for name, _ in cases.schema.only)
    reasons = [(f"did not have the chosen {chosen}", cases.source.unkept)]
    reasons += cases.left_out.counts if cases.left_out else []
    return tuple((why, count) for why, count in reasons if count)


def _not_compared(cases: CaseBase) -> tuple[tuple[str, int], ...]:
    options, known = options_of(cases), cases.target.known
    ended = options.landmark.ended if options.landmark else np.zeros(len(cases), bool)
    treated = (options.given >= 0) & ~ended
    reasons = {
        "were no longer at risk at the landmark": ended,
        "have no known treatment" + " by the landmark" * bool(options.landmark): ~treated & ~ended,
        "were never observed untreated after the landmark": treated
        & ~options.target_of(cases).known,
    }
    counts = ((why, int((rows & known).sum())) for why, rows in reasons.items())
    return tuple((why, count) for why, count in counts if count)


def _of(cases: CaseBase, rows: Bools | slice) -> str:
    return f"of {counted(len(np.unique(cases.patients[rows])), 'patient')}"
