"""The whole cohort under one distance, in a size that never grows with the square of its cases."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from casekin.arrays import Floats, Ints, wholly_blank
from casekin.cohort.embedding import fit_embedding, indicators, lone_categories
from casekin.cohort.sampling import in_id_order, sample
from casekin.errors import CasekinError
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.threads import blocks

# The most cases that are compared all with all, and the landmarks of a cohort that has more.
_SIZES = (1500, 400)
_SIZES_IF_SLOW = (500, 100)
_BLOCK_PAIRS = 500_000


@dataclass(frozen=True, eq=False)
class CaseSpace:
    matcher: Matcher
    rows: Ints
    """The cases that have a value to match on, in id order."""
    core: Ints
    """Those among which groups are sought: all of them, or a sample. In id order."""
    profiles: Floats
    """The core's similarities to the landmarks."""
    landmarks: Ints
    nuisance: Floats
    """For the core, the columns whose effect is left out of the coordinates."""
    coordinates: Floats
    """Of every stored case; see ``embedding``."""
    set_aside: tuple[str, ...]
    """The names of the columns in ``nuisance``."""

    @property
    def whole(self) -> bool:
        """Whether every case is compared with every other."""
        return len(self.core) == len(self.rows)

    @cached_property
    def core_similarities(self) -> Floats:
        return self.profiles if self.whole else similarities(self.matcher, self.core, self.core)

    def among(self, rows: Ints, progress: Progress = silent) -> Floats:
        """The similarities of some of ``self.rows`` to each other."""
        if not self.whole:
            return similarities(self.matcher, rows, rows, progress)
        places = self.places_in_core(rows)
        return self.profiles[np.ix_(places, places)]

    def places_in_core(self, rows: Ints) -> Ints:
        ranks = self.matcher.cases.id_ranks
        return np.searchsorted(ranks[self.core], ranks[rows])


def place_cases(matcher: Matcher, progress: Progress = silent) -> CaseSpace:
    """Give every case its coordinates."""
    cases, rows = matcher.cases, matchable(matcher)
    if len(rows) < 2:
        raise CasekinError("A map of the cohort needs at least two cases with values to match on.")
    most, landmark_count = _SIZES_IF_SLOW if matcher.distance.costly else _SIZES
    core = sample(cases, rows, most)
    landmarks = core if len(core) == len(rows) else sample(cases, rows, landmark_count)
    share = len(core) / len(rows)
    profiles = similarities(matcher, core, landmarks, part(progress, 0, share))

    target = None if ignores_outcome(matcher) else cases.target.take(core)
    lone = lone_categories(matcher.codes[core], matcher.encoding.categorical, target)
    nuisance = np.column_stack(
        [np.empty((len(cases), 0)), *(indicators(matcher.codes[:, feature]) for feature in lone)]
    )
    nuisance -= nuisance[core].mean(axis=0)
    embedding = fit_embedding(profiles, nuisance[core])

    coordinates = np.zeros((len(cases), len(embedding.axes)))
    coordinates[core] = embedding.place(profiles, nuisance[core])
    rest = rows[~np.isin(rows, core)]
    for block in blocks(len(rest), _BLOCK_PAIRS // len(landmarks)):
        profile = similarities(matcher, rest[block], landmarks)
        coordinates[rest[block]] = embedding.place(profile, nuisance[rest[block]])
        progress((len(core) + block.stop) / len(rows))

    names = tuple(matcher.encoding.names[feature] for feature in lone)
    return CaseSpace(matcher, rows, core, profiles, landmarks, nuisance[core], coordinates, names)


def similarities(matcher: Matcher, rows: Ints, among: Ints, progress: Progress = silent) -> Floats:
    """Each case's own held-out row, from 0 to 1. NaN where not comparable, or the same patient."""
    found = np.empty((len(rows), len(among)))
    for block in blocks(len(rows), _BLOCK_PAIRS // max(len(among), 1)):
        found[block] = matcher.similarity(matcher.between(rows[block], among))
        progress(block.stop / len(rows))
    patients = matcher.cases.patients
    found[patients[rows][:, None] == patients[among]] = np.nan
    return found


def matchable(matcher: Matcher) -> Ints:
    """The cases that have a value to match on, in id order."""
    return in_id_order(matcher.cases, np.flatnonzero(~wholly_blank(matcher.codes)))


def ignores_outcome(matcher: Matcher) -> bool:
    """Whether the outcome had no part in the distance, through learning or through steering."""
    prepared_by_outcome = (matcher.folds >= 0).any()
    steered = matcher.recipe != matcher.recipe.as_learned()
    return "none" in matcher.distance.outcomes and not (prepared_by_outcome or steered)
