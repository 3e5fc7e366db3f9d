"""Cases worth a second look: an outcome unlike the neighbours', outliers and near-duplicates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import norm

from casekin.arrays import Bools, Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.display import show
from casekin.cohort.atlas import matchable
from casekin.cohort.duplicates import near_duplicates, plain_gaps
from casekin.cohort.neighbours import nearest_stored
from casekin.cohort.sampling import sample
from casekin.evidence.votes import Nearest, Votes, weigh
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import listed

NEIGHBOURS = 20
_CLOSEST = 5
_LEAST_NEIGHBOURS = 3
_DISAGREES = {"class": 0.8, "number": 0.997, "time": 0.98, "none": np.inf}
_FENCE = 1.5  # Tukey's
_OTHERS_RANGE = 0.25
_LEAST_VALUES = 20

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
    isolation = _isolation(matcher, rows, nearest.first(_CLOSEST)).round(9)
    twins = near_duplicates(matcher, rows, nearest.rows[:, :_CLOSEST])
    order = np.lexsort((-isolation, -np.nan_to_num(disagreement, nan=-1.0)))

    disagreeing = {
        int(rows[place]): _disagreement_words(cases, rows[place], votes.of(place).rows)
        for place in order[disagreement[order] >= _DISAGREES[target.kind]]
    }
    outliers = _extreme_values(matcher, rows)
    for place in np.argsort(-isolation, kind="stable")[: (isolation > _FENCE).sum()]:
        outliers.setdefault(
            int(rows[place]), _outlier_words(matcher, rows[place], nearest.rows[place])
        )
    duplicates = {
        int(row): _duplicate_words(matcher, row, twin)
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


def _isolation(matcher: Matcher, rows: Ints, closest: Nearest) -> Floats:
    """Under the distance or by plain resemblance, whichever is greater: a forest puts an extreme
    case in the same leaves as a merely high one."""
    apart = 1 - np.nan_to_num(matcher.similarity(closest.distances)).mean(axis=1)
    own = matcher.codes[rows]
    gaps = np.column_stack([plain_gaps(own, matcher.codes[others]) for others in closest.rows.T])
    unlike = np.ma.masked_where((closest.rows < 0) | np.isnan(gaps), gaps).mean(axis=1).filled(1.0)
    return np.maximum(_beyond_quartile(apart), _beyond_quartile(unlike))


def _beyond_quartile(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.25, 0.75])
    return (values - high) / (high - low or values.std() or 1.0)


def _extreme_values(matcher: Matcher, rows: Ints) -> Findings:
    """Values so far out that all the others fit in a quarter of their column's range."""
    cases, encoding = matcher.cases, matcher.encoding
    codes = matcher.codes[:, ~encoding.categorical]
    names = np.array(encoding.names, dtype=object)[~encoding.categorical]
    found: Findings = {}
    for odd in (_alone_above(codes), _alone_above(1 - codes)):
        for place, feature in np.argwhere(odd[rows]):
            column, values = cases.schema.by_name[names[feature]], cases.frame[names[feature]]
            others = values.drop(index=rows[place])
            found.setdefault(
                int(rows[place]),
                f"{column.title} is {show(column, values.iloc[rows[place]])}; all other cases have "
                f"{show(column, others.min())} to {show(column, others.max())}.",
            )
    return found


def _alone_above(codes: Floats) -> Bools:
    high = codes > _OTHERS_RANGE
    others_vary = ((codes > 0) & ~high).any(axis=0)
    enough = (~np.isnan(codes)).sum(axis=0) >= _LEAST_VALUES
    return high & (high.sum(axis=0) == 1) & others_vary & enough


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


def _outlier_words(matcher: Matcher, row: int, neighbours: Ints) -> str:
    neighbours = neighbours[neighbours >= 0]
    gaps = np.nan_to_num(np.abs(matcher.codes[neighbours] - matcher.codes[row])).clip(max=1)
    if not gaps.any():
        return "Few cases or none are like it."
    name = matcher.encoding.names[gaps.mean(axis=0).argmax()]
    column = matcher.cases.schema.by_name[name]
    value = show(column, matcher.cases.frame[name].iloc[row])
    return f"Unusually far from its closest cases, most of all in {column.title} ({value})."


def _duplicate_words(matcher: Matcher, row: int, twin: int) -> str:
    cases = matcher.cases
    ours, theirs = matcher.codes[row], matcher.codes[twin]
    differing = np.flatnonzero((ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs)))
    if not len(differing):
        return f"Same as {cases.ids[twin]} in every column used for matching."
    names = listed([matcher.encoding.names[feature] for feature in differing])
    return f"Nearly the same as {cases.ids[twin]}; differs in {names}."
