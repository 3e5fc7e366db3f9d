"""Cases worth a second look: an outcome unlike the neighbours', outliers and near-duplicates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

from casekin.arrays import Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cohort.duplicates import duplicate_words, near_duplicates
from casekin.cohort.neighbours import nearest_stored
from casekin.cohort.outliers import find_outliers, isolation_of
from casekin.cohort.sampling import sample
from casekin.cohort.space import matchable
from casekin.evidence.votes import Votes, weigh
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher

NEIGHBOURS = 20
_CLOSEST = 5
_LEAST_NEIGHBOURS = 3
_DISAGREES = {"class": 0.8, "number": 0.997, "time": 0.98, "none": np.inf}

Findings = dict[int, str]
"""Stored rows with the reason to look at each, the most pressing first."""


@dataclass(frozen=True, eq=False)
class Review:
    cases: CaseBase
    rows: Ints
    """The cases that were checked, by falling ``disagreement``, then by falling ``isolation``."""
    disagreement: Floats
    """From 0 to 1; NaN without an outcome or without neighbours."""
    isolation: Floats
    """How far the closest cases are, in interquartile ranges above the cohort's upper quartile."""
    disagreeing: Findings
    outliers: Findings
    duplicates: Findings

    def to_frame(self) -> pd.DataFrame:
        findings = self.disagreeing, self.outliers, self.duplicates
        reasons = [" ".join(f[row] for f in findings if row in f) for row in self.rows.tolist()]
        return pd.DataFrame(
            {
                "id": self.cases.ids[self.rows],
                "disagreement": self.disagreement.round(4),
                "isolation": self.isolation.round(2),
                "reasons": reasons,
            }
        )


def review(matcher: Matcher, most: int | None = None, progress: Progress = silent) -> Review:
    """Check every case, or a sample of ``most``, against its held-out neighbours in the cohort."""
    cases, target = matcher.cases, matcher.cases.target
    rows = sample(cases, matchable(matcher), most or len(cases))
    some_unknown = target.known.any() and not target.known.all()
    halfway = 0.45 if some_unknown else 0.9
    nearest = voters = nearest_stored(
        matcher, rows, NEIGHBOURS, progress=part(progress, 0, halfway)
    )
    if some_unknown:
        voters = nearest_stored(
            matcher, rows, NEIGHBOURS, target.known, part(progress, halfway, 0.9)
        )
    votes = weigh(voters, cases.patients, "tapered")

    disagreement = _disagreement(cases, rows, votes).round(9)
    isolation = isolation_of(matcher, rows, nearest.first(_CLOSEST)).round(9)
    twins = near_duplicates(matcher, rows, nearest.rows[:, :_CLOSEST])
    order = np.lexsort((-isolation, -np.nan_to_num(disagreement, nan=-1.0)))

    disagreeing = {
        int(rows[place]): _disagreement_words(cases, rows[place], votes.of(place).rows)
        for place in order[disagreement[order] >= _limits(cases, rows[order])]
    }
    outliers = find_outliers(matcher, rows, isolation, nearest.rows[:, :_CLOSEST])
    duplicates = {
        int(row): duplicate_words(matcher, row, twin)
        for row, twin in zip(rows[twins >= 0], twins[twins >= 0], strict=True)
    }
    scores = disagreement[order], isolation[order]
    return Review(cases, rows[order], *scores, disagreeing, outliers, duplicates)


def _disagreement(cases: CaseBase, rows: Ints, votes: Votes) -> Floats:
    target = cases.target
    own, theirs = target.values[rows, None], np.nan_to_num(target.values)[votes.rows]
    judged = target.known[rows] & ((votes.rows >= 0).sum(axis=1) >= _LEAST_NEIGHBOURS)
    if not judged.any():
        return np.full(len(rows), np.nan)
    if target.kind == "class":
        scores = (votes.weights * (theirs != own)).sum(axis=1)
    elif target.kind == "number":
        errors = np.abs(own[:, 0] - (votes.weights * theirs).sum(axis=1))
        usual = np.median(errors[judged]) / norm.ppf(0.75) or errors[judged].mean() or 1.0
        scores = 2 * norm.cdf(errors / usual) - 1
    else:
        # An event before nearly all the neighbours', or a follow-up beyond nearly all theirs.
        # A neighbour who was lost before then is no witness either way.
        early = (votes.weights * (theirs > own)).sum(axis=1) * target.events[rows]
        late = (votes.weights * (theirs < own) * target.events[votes.rows]).sum(axis=1)
        scores = np.maximum(early, late)
    return np.where(judged, scores.clip(0, 1), np.nan)


def _limits(cases: CaseBase, rows: Ints) -> Floats:
    """The disagreement from which each case is listed. Any case of a rare class has neighbours
    mostly of another, so its class must also be half as common among them as in the cohort."""
    target = cases.target
    limits = np.full(len(rows), _DISAGREES[target.kind])
    if target.kind != "class":
        return limits
    shares = pd.Series(target.values).value_counts(normalize=True)
    return np.fmax(limits, 1 - shares.reindex(target.values[rows]).to_numpy() / 2)


def _disagreement_words(cases: CaseBase, row: int, neighbours: Ints) -> str:
    assert cases.schema.outcome is not None
    target, column = cases.target, cases.schema.by_name[cases.schema.outcome.column]
    own, theirs = target.values[row], target.values[neighbours]
    of_them = f"of its {len(theirs)} closest cases"
    if target.kind == "class":
        counts = np.bincount(theirs[theirs != own].astype(np.int64))
        return (
            f"Recorded as {target.classes[int(own)]}, but {counts.max()} {of_them} "
            f"are {target.classes[counts.argmax()]}."
        )
    if target.kind == "number":
        return (
            f"{column.title} is {show(column, own)}, but the median {of_them} "
            f"is {show(column, np.median(theirs))}."
        )
    when = f"{show(column, own)} {column.unit}".strip()
    earlier = (target.events[neighbours] & (theirs < own)).sum()
    if not target.events[row] or earlier > (theirs > own).sum():
        return f"No event before {when}, by when {earlier} {of_them} had had it."
    return f"Event at {when}, when {(theirs > own).sum()} {of_them} were still free of it."
