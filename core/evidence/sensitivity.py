"""How much the answer hangs on a blank, on one value, or on the luck of the trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.distances.plain import gower
from casekin.evidence.filters import Rule, allowed_by
from casekin.evidence.outlooks import Outlook
from casekin.evidence.question import Measure, Question
from casekin.evidence.reasons import feature_title, spread_of, value_text
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.neighbourhood import Neighbourhood

RESAMPLES = 50
MOST_BLANKS = 12
_VALUES = 5
_DONORS = 100
_MOST_CATEGORIES = 6
_FAR = 0.15


@dataclass(frozen=True)
class Blank:
    title: str
    values: tuple[str, ...]
    """Plausible values, in order."""
    estimates: tuple[float, ...]
    """The measure under each of them."""
    movement: float
    """How far the measure is expected to move once the value is known."""


@dataclass(frozen=True, eq=False)
class WhatIf:
    question: Question
    near: Neighbourhood
    entered: Ints
    left: Ints


def blanks_of(question: Question) -> Ints:
    """The patient's blank features that some stored case has, the most relied on first."""
    matcher = question.matcher
    blank = np.flatnonzero(np.isnan(question.query.codes[0]))
    blank = blank[~np.isnan(matcher.codes[:, blank]).all(axis=0)]
    return blank[np.argsort(-matcher.relevance[blank], kind="stable")]


def worth_measuring(question: Question, measure: Measure) -> list[Blank]:
    """The first ``MOST_BLANKS`` blanks, by how much plausible values would move the estimate."""
    matcher, patient = question.matcher, question.query.codes
    now = measure.read(question.summary.outlook)
    features = blanks_of(question)[:MOST_BLANKS]
    if now is None or len(features) == 0:
        return []
    # Plain resemblance picks the donors: trees send a blank one way, which would bias them.
    resemblance = gower(patient, matcher.codes, matcher.relevance + 1e-9)[0]
    donors = np.lexsort((matcher.cases.id_ranks, resemblance))
    plausible = [_plausible(matcher, feature, donors) for feature in features]
    tried = features.repeat([len(values) for values, _ in plausible])
    codes = patient.repeat(len(tried), axis=0)
    codes[np.arange(len(tried)), tried] = np.concatenate([values for values, _ in plausible])
    outlooks = question.outlooks(question.votes_for(question.query.varied(codes)))
    figures = np.array([f.value if (f := measure.read(one)) else np.nan for one in outlooks])

    blanks = []
    for feature, (values, chances) in zip(features, plausible, strict=True):
        estimates = figures[tried == feature]
        if (given := ~np.isnan(estimates)).any():
            blanks.append(
                Blank(
                    feature_title(matcher, feature),
                    tuple(value_text(matcher, feature, value) for value in values[given]),
                    tuple(estimates[given].tolist()),
                    float(np.average(np.abs(estimates[given] - now.value), weights=chances[given])),
                )
            )
    return sorted(blanks, key=lambda blank: -blank.movement)


def blank_notice(blanks: list[Blank], measure: Measure, outlook: Outlook) -> str:
    """Names the blank of widest swing that could take the estimate far, or out of its interval."""
    now = measure.read(outlook)
    if now is None:
        return ""
    for blank in sorted(blanks, key=lambda blank: -np.ptp([now.value, *blank.estimates])):
        low, high = min(blank.estimates), max(blank.estimates)
        far = measure.is_share and max(high, now.value) - min(low, now.value) >= _FAR
        if far or low < now.low or high > now.high:
            return (
                f"{blank.title} is blank, and it matters: its plausible values give "
                f"{measure.span(low, high)} in place of {measure.text(now.value)}."
            )
    return ""


def fill_first(question: Question) -> str:
    """For a patient with too little filled in to get an estimate."""
    first = [feature_title(question.matcher, feature) for feature in blanks_of(question)[:3]]
    if question.summary.precedent.level != "none" or not first:
        return ""
    return f"The blanks that the matching relies on most: {', '.join(first)}."


def what_if(
    question: Question, near: Neighbourhood, name: str, value: Any, rules: Sequence[Rule]
) -> WhatIf:
    """With ``value`` (typed, or None for a blank) in feature ``name``. The ``rules`` follow it."""
    encoding = question.matcher.encoding
    codes, feature = question.query.codes.copy(), encoding.position[name]
    codes[0, feature] = encoding.encode_one({} if value is None else {name: value})[0, feature]
    query = question.query.varied(codes)
    changed = replace(question, query=query, allowed=allowed_by(question.matcher, query, rules))
    after = question.matcher.search(query, max(len(near), 1), allowed=changed.allowed)[0]
    entered = after.rows[~np.isin(after.rows, near.rows)]
    return WhatIf(changed, after, entered, near.rows[~np.isin(near.rows, after.rows)])


def firmness(question: Question, near: Neighbourhood) -> Floats | None:
    """The share of resamples of the trees in which each neighbour stays; None with no trees."""
    matcher, query = question.matcher, question.query
    if not matcher.distance.resamples or len(near) == 0:
        return None
    copies = query.varied(query.codes.repeat(RESAMPLES, axis=0))
    again = matcher.search(
        copies, len(near), allowed=question.allowed, resample=matcher.recipe.seed
    )
    return np.mean([np.isin(near.rows, other.rows) for other in again], axis=0)


def _plausible(matcher: Matcher, feature: int, donors: Ints) -> tuple[Floats, Floats]:
    """Values that the closest donors have, and how often."""
    recorded = matcher.codes[donors, feature]
    recorded = recorded[~np.isnan(recorded)][:_DONORS]
    if not matcher.encoding.categorical[feature]:
        recorded = spread_of(recorded, _VALUES)
    values, counts = np.unique(recorded, return_counts=True)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])
    return values[commonest], counts[commonest] / counts.sum()
