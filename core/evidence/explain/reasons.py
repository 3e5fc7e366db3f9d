"""Why a case is close, asked of the distance itself, so that it holds for every distance.

A feature joins the pair by how much further apart they would be if the patient had any other
stored case's value there. It separates them by how much closer they would be with this case's.
The summaries of one measure make one reason, and how often something was charted makes none.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from casekin.arrays import Bools, Floats, Ints, wholly_blank
from casekin.cases.derived.course import Course
from casekin.cases.display import show
from casekin.evidence.explain.findings import Findings, compare
from casekin.evidence.explain.gaps import gaps_from
from casekin.evidence.explain.likeness import likeness
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries

_MOST_RELEVANT = 40
_MOST_DIFFERENT = 10
_ALTERNATIVES = 8
_SAMPLE = 5000
_LARGE = 1.5  # standard deviations; another category counts as this much
_CLOSE = 1.0
_SLIGHT = 0.1  # of the strongest effect on this pair


@dataclass(frozen=True)
class Reason:
    """One feature, with the patient's value and the case's as they are shown."""

    title: str
    patient: str
    case: str
    effect: float
    """On the distance."""
    words: str = ""
    """Where there is a plainer way to say it, such as "creatinine rising in both"."""

    def __str__(self) -> str:
        if self.words:
            return self.words
        if not self.patient:  # a scan or a note
            return f"{self.title}: {self.case}"
        same = self.patient == self.case
        values = f"both {self.case}" if same else f"{self.case} (patient {self.patient})"
        return f"{self.title}: {values}"


@dataclass(frozen=True)
class Reasons:
    """Each strongest first."""

    joining: tuple[Reason, ...]
    separating: tuple[Reason, ...]
    ignored: tuple[Reason, ...]
    """Large differences that barely count against the match."""
    shared: int
    """The number of features that both have."""
    examined: int
    findings: dict[str, Findings] = field(default_factory=dict)
    """For each column of codes that both have, the whole comparison."""


def explain(matcher: Matcher, query: Queries, row: int) -> Reasons:
    """The reasons for the distance from ``query`` to the stored case ``row``."""
    patient, case = query.codes[0], matcher.codes[row]
    both, encoding = ~np.isnan(patient - case), matcher.encoding
    shared = np.flatnonzero(both & encoding.plain & ~matcher.charting)
    wholes = {name: own for name, own in encoding.wholes.items() if both[own].any()}
    sampled = matcher.cases.id_ranks % (1 + len(matcher.cases) // _SAMPLE) == 0
    sampled[row] = True  # so that every shared feature has a value
    cohort = matcher.codes[sampled]
    gaps = gaps_from(matcher, patient, case[None], shared)[0]
    gaps[np.isinf(gaps)] = _LARGE
    relevant = np.argsort(-matcher.relevance[shared], kind="stable")[:_MOST_RELEVANT]
    places = np.union1d(relevant, np.argsort(-gaps, kind="stable")[:_MOST_DIFFERENT])
    features, gaps = shared[places], gaps[places]
    if len(features) == 0 and not wholes:
        return Reasons((), (), (), 0, 0)

    tried = np.array([[case[f], *spread_of(cohort[:, f], _ALTERNATIVES)] for f in features])
    tried = tried.reshape(len(features), 1 + _ALTERNATIVES)
    codes = np.tile(patient, (tried.size + len(wholes) * tried.shape[1] + 1, 1))
    codes[np.arange(tried.size), features.repeat(tried.shape[1])] = tried.ravel()
    alike = []
    sets = {name: np.repeat(texts[:1], len(codes)) for name, texts in query.sets.items()}
    for place, (name, own) in enumerate(wholes.items(), len(features)):
        rows = np.r_[row, _holders(matcher, sampled, own)]
        swapped = np.ix_(place * len(rows) + np.arange(len(rows)), own)
        codes[swapped] = np.where(np.isnan(patient[own]), np.nan, matcher.codes[np.ix_(rows, own)])
        if name in sets:
            sets[name][swapped[0][:, 0]] = matcher.sets[name][rows]
        found = likeness(matcher, query, rows, name)
        alike.append((feature_title(matcher, own[0]), "", f"likeness {found[0]:.2f}"))
        gaps = np.append(gaps, 2 * _CLOSE * np.mean(found[1:] > found[0]))
    distances = matcher.distances(query.varied(codes, sets), np.array([row]))[:, 0]
    changes = np.nan_to_num(distances[:-1] - distances[-1]).reshape(-1, tried.shape[1])
    joins, separates = changes[:, 1:].mean(axis=1), -changes[:, 0]
    measures = matcher.measures[[*features, *(own[0] for own in wholes.values())]]
    weights = np.r_[matcher.relevance[features], np.ones(len(wholes))]
    alike_alone = joins > separates
    joins, separates, speaks = _by_measure(measures, joins, separates, weights, gaps)
    slight = max(_SLIGHT * max(joins.max(), separates.max()), 1e-9)

    def words(place: int) -> tuple[str, str, str]:
        if place >= len(features):
            return alike[place - len(features)]
        feature = features[place]
        ours, theirs = (value_text(matcher, feature, side[feature]) for side in (patient, case))
        return feature_title(matcher, feature), ours, theirs

    def plain(place: int) -> str:
        """A measure's trend is told beside another summary, if both count the same way."""
        if place >= len(features):
            return ""
        agree = (measures == measures[place]) & (alike_alone == alike_alone[place])
        trends = [_words(matcher, one, patient, case) for one in features[agree[: len(features)]]]
        trend = next(filter(None, trends), "")
        if not trend or _words(matcher, features[place], patient, case):
            return trend
        return f"{Reason(*words(place), 0.0)}; {trend}"

    def ranked(chosen: np.ndarray, effects: Floats, order: Floats) -> tuple[Reason, ...]:
        places = [place for place in np.argsort(-order, kind="stable") if (chosen & speaks)[place]]
        return tuple(Reason(*words(place), float(effects[place]), plain(place)) for place in places)

    joining = (joins >= slight) & (joins > separates) & (gaps < _CLOSE)
    coded = {place: name for place, name in enumerate(wholes, len(features)) if name in sets}
    speaks[list(coded)] = False
    reasons = Reasons(
        ranked(joining, joins, joins),
        ranked(~joining & (separates >= slight), separates, separates),
        ranked((gaps >= _LARGE) & (separates < slight), separates, gaps),
        len(shared) + len(wholes),
        len(features) + len(wholes),
    )
    for place, name in coded.items():
        pair = compare(encoding.vocabularies[name], query.sets[name][0], matcher.sets[name][row])
        effects = float(joins[place]), float(separates[place])
        reasons = _with_findings(reasons, name, words(place), pair, effects, slight)
    return reasons


def _with_findings(
    reasons: Reasons,
    name: str,
    words: tuple[str, str, str],
    findings: Findings,
    effects: tuple[float, float],
    slight: float,
) -> Reasons:
    """A set of codes can both join a pair and set it apart."""

    def among(others: tuple[Reason, ...], said: str, effect: float) -> tuple[Reason, ...]:
        own = [Reason(*words, effect, f"{words[0]}: {said}")] * bool(said)
        return tuple(sorted([*others, *own], key=lambda reason: -reason.effect))

    joins, separates = effects
    reasons = replace(reasons, findings=reasons.findings | {name: findings})
    reasons = replace(reasons, joining=among(reasons.joining, findings.alike, max(joins, 0.0)))
    if separates >= slight:
        return replace(reasons, separating=among(reasons.separating, findings.unlike, separates))
    ignored = among((), findings.unlike, separates)
    return replace(reasons, ignored=(*reasons.ignored, *ignored))


def spread_of(codes: Floats, count: int) -> Floats:
    """``count`` recorded values that stand for equal shares of ``codes``."""
    shares = (np.arange(count) + 0.5) / count
    return np.quantile(codes[~np.isnan(codes)], shares, method="inverted_cdf")


def feature_title(matcher: Matcher, feature: int) -> str:
    return matcher.cases.schema.by_name[matcher.encoding.field_name(feature)].title


def value_text(matcher: Matcher, feature: int, code: float) -> str:
    column = matcher.cases.schema.by_name[matcher.encoding.names[feature]]
    return show(column, matcher.encoding.decode(feature, code))


def _holders(matcher: Matcher, among: Bools, features: Ints) -> Ints:
    """Stored cases, evenly spread by id, whose scan or note is tried in the patient's place."""
    rows = np.flatnonzero(among)
    rows = rows[~wholly_blank(matcher.codes[np.ix_(rows, features)])]
    rows = rows[np.argsort(matcher.cases.id_ranks[rows])]
    return rows[np.arange(_ALTERNATIVES) * len(rows) // _ALTERNATIVES]


def _words(matcher: Matcher, feature: int, patient: Floats, case: Floats) -> str:
    course = matcher.cases.schema.by_name[matcher.encoding.names[feature]].derivation
    if not isinstance(course, Course):
        return ""
    return course.compared(*(matcher.encoding.decode(feature, v[feature]) for v in (patient, case)))


def _by_measure(
    measures: Ints, joins: Floats, separates: Floats, weights: Floats, gaps: Floats
) -> tuple[Floats, Floats, Bools]:
    """Each measure's total effects, and the one of its summaries that speaks for it.

    That is the summary with the strongest effect of the kind that prevails or, where the measure
    barely counts, the one that weighs most among those with a large gap.
    """
    joined, separated = (np.bincount(measures, one)[measures] for one in (joins, separates))
    telling = np.where((joined > separated), joins * (gaps < _CLOSE), separates)
    counts = np.maximum(joined, separated) >= _SLIGHT * max(joined.max(), separated.max())
    order = np.lexsort((weights, np.where(counts, telling, gaps >= _LARGE)))[::-1]
    speaks = np.zeros(len(measures), bool)
    speaks[order[np.unique(measures[order], return_index=True)[1]]] = True
    return joined.astype(float), separated.astype(float), speaks
