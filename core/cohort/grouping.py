"""Groups for every case, how many there seem to be, and how well each survives resampling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.neighbors import KNeighborsClassifier

from casekin.arrays import Floats, Ints
from casekin.cases.derived.base import free_name
from casekin.cohort import partitions
from casekin.cohort.browsing import exported
from casekin.cohort.embedding import fit_embedding
from casekin.cohort.partitions import Partitions
from casekin.cohort.rules import apply_rules, grow_rules, rule_words
from casekin.cohort.space import CaseSpace
from casekin.errors import CasekinError
from casekin.progress import Progress, silent
from casekin.retrieval.queries import listed

Method = Literal["hierarchy", "network", "rules"]
METHODS: tuple[Method, ...] = ("hierarchy", "network", "rules")

RESAMPLES = 10
_MOST_SUGGESTED = 8
_LEAST_SIZE = 5
_RESAMPLED_SHARE = 0.8
_MOST_RESAMPLED = 600
# Hennig's (2007) readings of the mean Jaccard index, and Kaufman and Rousseeuw's of the silhouette.
_STABLE, _DOUBTFUL = 0.85, 0.6
_APART, _WEAK = 0.5, 0.25
_NEARLY = 0.8
_NO_CRUMB = 0.1
_VOTERS = 5


@dataclass(frozen=True, eq=False)
class Grouping:
    """Groups are numbered from 1, largest first."""

    space: CaseSpace
    labels: Ints
    """Of every stored case. 0 is for a case with nothing to match on."""
    stability: Floats
    """For each group, the mean Jaccard index with its best match among resampled cases."""
    separation: float
    """The mean silhouette width."""
    rules: tuple[str, ...]
    """Each group in words, if rules made the groups."""
    notes: tuple[str, ...]

    @property
    def numbers(self) -> range:
        return range(1, len(self.stability) + 1)

    def members(self, number: int) -> Ints:
        """In id order."""
        return self.space.rows[self.labels[self.space.rows] == number]

    def stability_words(self, number: int) -> str:
        stability = self.stability[number - 1]
        if np.isnan(stability):
            return "too small to check"
        verdict = "stable" if stability >= _STABLE else "uncertain"
        return f"{'unstable' if stability < _DOUBTFUL else verdict} ({stability:.0%})"

    @property
    def separation_words(self) -> str:
        if len(self.numbers) < 2:
            return "The cases are not divided."
        if self.separation >= _APART:
            return "The groups stand apart."
        if self.separation >= _WEAK:
            return "The groups touch: many cases lie between two of them."
        return "The groups are not distinct: read them as regions of one continuous cohort."

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"id": self.space.matcher.cases.ids, "group": self.labels})

    def with_values(self, rows: Ints) -> pd.DataFrame:
        """The id and the group of some cases, and then all their columns."""
        cases = self.space.matcher.cases
        values = exported(cases, rows).drop(columns=cases.schema.with_role("id") or [])
        for place, (name, cells) in enumerate(self.to_frame().take(rows).items()):
            values.insert(place, free_name(str(name), values.columns), cells.to_numpy())
        return values

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "group": number,
                "cases": int((self.labels == number).sum()),
                "stability": round(self.stability[number - 1], 2),
                **({"rule": self.rules[number - 1]} if self.rules else {}),
            }
            for number in self.numbers
        ]


@dataclass(frozen=True, eq=False)
class GroupSurvey:
    """One method's division of the space's core, for several numbers of groups."""

    space: CaseSpace
    method: Method
    partitions: Partitions
    stability: dict[int, Floats]
    separation: dict[int, float]

    @property
    def suggested(self) -> int:
        """The best separated number of groups, of those that leave no group unstable."""
        weakest = {count: np.nan_to_num(found).min() for count, found in self.stability.items()}
        sound = [count for count in weakest if weakest[count] >= _DOUBTFUL] or list(weakest)
        best = max(sound, key=self.separation.__getitem__)
        # The silhouette favours two whenever one of three groups lies further out.
        third = (
            best == 2
            and weakest.get(3, 0) >= _STABLE
            and self.separation[3] >= _NEARLY * self.separation[2]
            and np.bincount(self.partitions[3]).min() >= _NO_CRUMB * len(self.space.core)
        )
        return 3 if third else best

    def grouping(self, count: int) -> Grouping:
        space, cases = self.space, self.space.matcher.cases
        words: list[str] = []
        if self.method == "rules":
            coordinates = space.coordinates[space.core]
            stages = grow_rules(space.matcher, space.core, coordinates, max(self.partitions))
            rules = stages[:count][-1]
            found = apply_rules(cases, rules, space.rows)
            words = [rule_words(cases, rule) for rule in rules]
        else:
            found = _extended(space, self.partitions[count])
        _, firsts, sizes = np.unique(found, return_index=True, return_counts=True)
        order = np.lexsort((firsts, -sizes))
        labels = np.zeros(len(cases), dtype=np.int64)
        labels[space.rows] = np.argsort(order)[found] + 1
        return Grouping(
            space,
            labels,
            self.stability[count][order],
            self.separation[count],
            tuple(words[label] for label in order) if words else (),
            self._notes(count, len(order)),
        )

    def _notes(self, asked: int, found: int) -> tuple[str, ...]:
        space, notes = self.space, []
        if blank := len(space.matcher.cases) - len(space.rows):
            notes.append(
                "Blank in every column used for matching, and so in no group (group 0): "
                f"{blank:,} of {len(space.matcher.cases):,} cases."
            )
        if space.set_aside and self.method != "network":
            notes.append(
                "Set aside when forming groups, for showing no relation to the other columns: "
                f"{listed(space.set_aside)}."
            )
        if not space.whole:
            how = (
                "by the rules" if self.method == "rules" else "with the sampled cases most like it"
            )
            notes.append(
                f"The groups were found in a sample of {len(space.core):,} of the "
                f"{len(space.rows):,} cases. Every other case is placed {how}."
            )
        if self.method == "network":
            small = len(space.core) <= partitions.MOST_FOR_GIRVAN_NEWMAN
            notes.append(
                f"The graph was cut by the {'Girvan–Newman' if small else 'Louvain'} method."
            )
        if found < asked:
            notes.append(f"Only {found} of the {asked} groups could be told apart.")
        return tuple(notes)


def survey(
    space: CaseSpace, method: Method, count: int | None = None, progress: Progress = silent
) -> GroupSurvey:
    """Divide the cases into ``count`` groups, or into each number that might be suggested."""
    size = len(space.core)
    if count is not None and count > size:
        raise CasekinError(f"{size:,} cases cannot form {count} groups. Ask for fewer.")
    most = min(_MOST_SUGGESTED, max(2, size // _LEAST_SIZE))
    counts = range(2, most + 1) if count is None else [count]
    coordinates = space.coordinates[space.core]
    found = _divide(space, method, np.arange(size), coordinates, counts)

    matches: dict[int, list[Floats]] = {count: [] for count in counts}
    for turn in range(RESAMPLES):
        progress((turn + 1) / (RESAMPLES + 1))
        places, again = _resampled(space, method, counts, turn)
        for count in counts:
            matches[count].append(best_matches(found[count], places, again[count]))
    stability = {count: pd.DataFrame(matches[count]).mean().to_numpy() for count in counts}

    apart = squareform(pdist(coordinates))
    separation = {
        count: silhouette_score(apart, labels, metric="precomputed")
        if 0 < labels.max() < size - 1
        else 0.0
        for count, labels in found.items()
    }
    return GroupSurvey(space, method, found, stability, separation)


def best_matches(labels: Ints, places: Ints, again: Ints) -> Floats:
    """Each group's best Jaccard index with ``again``, the labels at ``places``. NaN if absent."""
    shared = contingency_matrix(labels[places], again)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    matches = np.full(labels.max() + 1, np.nan)
    matches[np.unique(labels[places])] = (shared / either).max(axis=1)
    return matches


def _resampled(
    space: CaseSpace, method: Method, counts: Sequence[int], turn: int
) -> tuple[Ints, Partitions]:
    """The same steps on a share of the patients, with only their own cases as landmarks."""
    patients = np.unique(space.matcher.cases.patients[space.core], return_inverse=True)[1]
    lots = np.random.default_rng([space.matcher.recipe.seed, turn]).permutation(len(patients))
    size = max(2, min(round(_RESAMPLED_SHARE * len(patients)), _MOST_RESAMPLED))
    places = np.sort(np.argsort(lots[patients], kind="stable")[:size])
    profiles = space.profiles[np.ix_(places, places)] if space.whole else space.profiles[places]
    nuisance = space.nuisance[places] - space.nuisance[places].mean(axis=0)
    coordinates = fit_embedding(profiles, nuisance).place(profiles, nuisance)
    return places, _divide(space, method, places, coordinates, counts)


def _divide(
    space: CaseSpace, method: Method, places: Ints, coordinates: Floats, counts: Sequence[int]
) -> Partitions:
    """Divide the cases at ``places`` in the core."""
    if method == "hierarchy":
        found = partitions.by_hierarchy(coordinates, counts)
    elif method == "rules":
        rows = space.core[places]
        stages = grow_rules(space.matcher, rows, coordinates, max(counts))
        found = {n: apply_rules(space.matcher.cases, stages[:n][-1], rows) for n in counts}
    else:
        small = len(space.core) <= partitions.MOST_FOR_GIRVAN_NEWMAN
        divide = partitions.by_girvan_newman if small else partitions.by_louvain
        found = divide(space.core_similarities[np.ix_(places, places)], coordinates, counts)
    return {count: np.unique(labels, return_inverse=True)[1] for count, labels in found.items()}


def _extended(space: CaseSpace, core_labels: Ints) -> Ints:
    """Labels for ``space.rows``: a case outside the core goes with its nearest in it."""
    if space.whole:
        return core_labels
    voters = KNeighborsClassifier(_VOTERS).fit(space.coordinates[space.core], core_labels)
    labels = voters.predict(space.coordinates)
    labels[space.core] = core_labels
    return labels[space.rows]
