"""Which patients are held out. A split depends on the ids and the seed, never on row order."""

import re
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.preparation.training import patient_folds

MOST_SPLITS = 2_000
_NUMBER_STRATA = 5


@dataclass(frozen=True, eq=False)
class Split:
    """Rows in id order. No patient is on both sides, and every tested case has an outcome."""

    repeat: int
    train: Ints
    test: Ints
    site: str = ""
    """The one that is left out, as stored."""


@dataclass(frozen=True)
class Scheme:
    folds: int | None
    """None leaves one patient out at a time."""
    repeats: int = 1
    halves: bool = False
    """Whether only the first of two folds is tested."""
    column: str = ""
    """In place of folds drawn by lot: the column of the site, or with ``start`` of the time."""
    start: str = ""

    @classmethod
    def parse(cls, text: str) -> "Scheme":
        if text == "loo":
            return cls(None)
        if match := re.fullmatch(r"by:(.*\S.*)", str(text), re.DOTALL):
            return cls(None, column=match[1])
        if match := re.fullmatch(r"after:(.*\S.*)=\s*([^=\s][^=]*)", str(text), re.DOTALL):
            return cls(None, column=match[1], start=match[2].strip())
        if match := re.fullmatch(r"(?:half-|(\d{1,9}))x(\d{1,9})", str(text)):
            folds, repeats = int(match[1] or 2), int(match[2])
            if folds >= 2 and 1 <= folds * repeats <= MOST_SPLITS:
                return cls(folds, repeats, halves=match[1] is None)
        raise CasekinError(
            f'"{text}" is no way to split the cases. Use loo, FOLDSxREPEATS (5x1, 10x3) or '
            f"half-xREPEATS (half-x10), with at least 2 folds and at most {MOST_SPLITS:,} in all; "
            "or by:COLUMN for sites, or after:COLUMN=VALUE for a time."
        )

    def __str__(self) -> str:
        if self.column:
            return f"after:{self.column}={self.start}" if self.start else f"by:{self.column}"
        if self.folds is None:
            return "loo"
        return f"{'half-' if self.halves else self.folds}x{self.repeats}"

    @property
    def title(self) -> str:
        if self.start:
            return f"Learned where “{self.column}” is before {self.start}, and tested from then on"
        if self.column:
            return f"Each “{self.column}” left out in turn"
        if self.folds is None:
            return "Each patient left out in turn"
        times = "once" if self.repeats == 1 else f"{self.repeats} times"
        if self.halves:
            return f"Half of the patients left out, {times}"
        return f"{self.folds} groups of patients left out in turn, {times}"


def make_splits(cases: CaseBase, scheme: Scheme, seed: int) -> list[Split]:
    """Patients are dealt to the folds stratum by stratum, so each fold mirrors the cohort."""
    rows = np.argsort(cases.id_ranks)
    patients, known = cases.patients[rows], cases.target.known[rows]
    tested, strata = _strata(cases)
    folds = scheme.folds or len(tested)
    if folds > MOST_SPLITS:
        raise CasekinError(
            f"Leaving out each of {folds:,} patients would learn every distance {folds:,} times; "
            f"the limit is {MOST_SPLITS:,}. Use folds instead, such as 5x1."
        )
    splits = []
    for repeat in range(scheme.repeats):
        fold_of = np.full(patients.max() + 1, -1)
        fold_of[tested] = (patient_folds(tested, folds, [seed, repeat], strata) + repeat) % folds
        for fold in range(1 if scheme.halves else folds):
            out = fold_of[patients] == fold
            splits.append(Split(repeat, rows[~out], rows[out & known]))
    return splits


def _strata(cases: CaseBase) -> tuple[Ints, Ints]:
    """The patients with an outcome, and a stratum for each: the rarest among their rows."""
    target = cases.target.take(cases.target.known)
    if target.classes:
        # By name, since a class's number may depend on where it first occurs in the file.
        of_row = np.argsort(np.argsort(target.classes))[target.values.astype(int)]
    else:
        edges = np.quantile(target.values, np.arange(1, _NUMBER_STRATA) / _NUMBER_STRATA)
        of_row = np.searchsorted(edges, target.values) + _NUMBER_STRATA * target.events
    rarest_first = np.lexsort((of_row, np.bincount(of_row)[of_row]))
    tested, first = np.unique(cases.patients[cases.target.known][rarest_first], return_index=True)
    return tested, of_row[rarest_first][first]
