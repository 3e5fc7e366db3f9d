"""Every distance, by name. A new one is a module and a line here."""

from casekin.cases.outcomes import OutcomeKind
from casekin.distances import blend, forests, plain, resemblance
from casekin.distances.base import Distance
from casekin.distances.papers import distboost, metrics, pairs, paths, posterior, reliability
from casekin.errors import CasekinError

DISTANCES: dict[str, Distance] = {
    distance.name: distance
    for distance in (
        blend.BLEND,
        forests.FOREST,
        resemblance.RESEMBLANCE,
        plain.GOWER,
        plain.EUCLIDEAN,
        forests.UNSUPERVISED,
        forests.GAP,
        paths.PATH,
        reliability.CONFIDENCE,
        reliability.HARDNESS,
        pairs.FOREST_PRODUCT,
        pairs.FOREST_DIFFERENCE,
        pairs.BOOST_PRODUCT,
        pairs.BOOST_DIFFERENCE,
        pairs.LOGIT_PRODUCT,
        pairs.LOGIT_DIFFERENCE,
        posterior.POSTERIOR,
        metrics.RCA,
        metrics.LMNN,
        distboost.DISTBOOST,
    )
}

OUTCOME_WORDS: dict[OutcomeKind, str] = {
    "class": "a class outcome",
    "number": "a numeric outcome",
    "time": "a time-to-event outcome",
    "none": "a cohort with no outcome",
}


def default_distance(outcome: OutcomeKind) -> str:
    return "blend" if outcome in blend.BLEND.outcomes else "resemblance"


def offered(outcome: OutcomeKind) -> list[Distance]:
    return [distance for distance in DISTANCES.values() if outcome in distance.outcomes]


def distance_for(name: str, outcome: OutcomeKind) -> Distance:
    """The distance called ``name``, if it can serve ``outcome``."""
    choices = ", ".join(distance.name for distance in offered(outcome))
    if name not in DISTANCES:
        raise CasekinError(f'There is no distance called "{name}". Choose one of: {choices}.')
    if outcome not in DISTANCES[name].outcomes:
        remedy = "Name the outcome, or choose" if outcome == "none" else "Choose"
        raise CasekinError(
            f'The distance "{name}" cannot serve {OUTCOME_WORDS[outcome]}. '
            f"{remedy} one of: {choices}."
        )
    return DISTANCES[name]
