"""What a distance declares, and what it gives once fitted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Protocol, runtime_checkable

import numpy as np

from casekin.arrays import Array, Bools, Codes, Floats, Ints, Sets
from casekin.cases.outcomes import OutcomeKind
from casekin.distances.nearest import Candidates, Wanted, closest
from casekin.distances.recipe import Recipe
from casekin.preparation.training import Training
from casekin.progress import Progress

Points = dict[str, Array]
"""Cases as a model sees them (leaves, projected features, ...). The first axis is the case."""

SUPERVISED: tuple[OutcomeKind, ...] = ("class", "number", "time")
ANY_OUTCOME: tuple[OutcomeKind, ...] = (*SUPERVISED, "none")


def take(points: Points, rows: Ints | Bools | slice) -> Points:
    return {name: values[rows] for name, values in points.items()}


def joined(parts: Sequence[Points]) -> Points:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True, eq=False)
class Origin:
    """Whether a model was fitted on the cases that it is asked to place. -1 says it was not."""

    rows: Ints
    """The case's row in the model's ``Training``. Always -1 for a query."""
    patients: Ints
    """The patient's number in ``Training.patients``."""
    sets: Sets = field(default_factory=dict)
    """The cases' sets of codes, which a model may compare in place of their summaries."""

    @classmethod
    def strangers(cls, count: int, sets: Sets | None = None) -> "Origin":
        return cls(np.full(count, -1), np.full(count, -1), sets or {})

    @classmethod
    def of(cls, training: Training) -> "Origin":
        return cls(np.arange(len(training)), training.patients, training.set_texts)


class Model(ABC):
    """A fitted distance. Each is a frozen, storable dataclass, so saving needs no code."""

    outdated: ClassVar[bool] = False
    """Whether it was stored by a method since corrected. It must be learned again to answer."""

    @abstractmethod
    def place(self, codes: Codes, origin: Origin) -> Points:
        """Each row's points depend on that row alone, whatever it is batched with."""

    @abstractmethod
    def distances(self, queries: Points, cases: Points) -> Floats:
        """Queries by cases, in float64; NaN where the two cannot be compared."""

    @abstractmethod
    def relevance(self) -> Floats:
        """How much the distance relies on each feature: non-negative, on any scale."""

    def strength(self, queries: Points | None = None) -> Floats:
        """How much it counts beside other views for each query; with None, for a new patient."""
        raise NotImplementedError

    @property
    def unrelated(self) -> float:
        """A case this far away shares nothing with the query and is no neighbour."""
        return np.inf

    def searcher(self, cases: Points) -> "Searcher":
        return Searcher(self, cases)

    def resampled(self, queries: Points, rng: np.random.Generator) -> Points:
        """The queries, each under its own draw of what the model has learned: trees or weights."""
        return queries


@runtime_checkable
class Refreshable(Protocol):
    def refreshed(
        self, training: Training, recipe: Recipe, share: float, progress: Progress
    ) -> Model:
        """With the oldest ``share`` of its trees regrown. Known patients keep their numbers."""


class Searcher:
    """Scores queries against all stored cases. A model with an index offers a faster subclass."""

    scans: ClassVar[bool] = True
    """Whether ``nearest`` holds each query's distance to every case."""

    def __init__(self, model: Model, cases: Points) -> None:
        self.model = model
        self.cases = cases

    def distances(self, queries: Points) -> Floats:
        return self.model.distances(queries, self.cases)

    def nearest(self, queries: Points, wanted: Wanted) -> list[Candidates]:
        """For each query its k nearest, and all that tie with the last of them."""
        return closest(self.distances(queries), self.model.unrelated, wanted)


@dataclass(frozen=True)
class Distance:
    """A way to learn a distance. Pages and tests read what it declares."""

    name: str
    title: str
    summary: str
    """One or two sentences for a clinician."""
    fit: Callable[[Training, Recipe, Progress], Model]
    """Must cope with a training set that has a few cases only, or a single class."""
    held_out: Literal["unsupervised", "out-of-bag", "cross-fit"] = "cross-fit"
    """How a stored case gets a row from a model that never learned from that patient: nothing is
    learned; the model honours ``Origin.patients``; or it is refitted without the patient."""
    outcomes: tuple[OutcomeKind, ...] = ("class",)
    takes_blanks: bool = False
    favours_thin: bool = False
    """Whether it skips blanks, so that a case with few values can lead by agreeing on those."""
    expects_blanks: bool = False
    """Whether a stored case's blank, or missing view, costs its expected difference."""
    weighs_views: bool = False
    """Whether views count by their models' ``strength``, unless the user weighs them."""
    takes_unlabelled: bool = False
    """Whether ``fit`` also gets the cases that have no outcome."""
    symmetric: bool = False
    """Whether d(a, b) = d(b, a) for cases that it was not fitted on."""
    bounded: bool = True
    """Whether distances lie between 0 and 1."""
    has_trees: bool = False
    """Whether ``Recipe.trees`` applies."""
    resamples: bool = False
    """Whether ``Model.resampled`` does anything."""
    votes_by_similarity: bool = False
    """Whether a neighbour's vote weighs 1 - d, rather than 1 / d."""
    costly: bool = False
    """Whether a pair takes so long that fewer cases are held out, and fewer are grouped."""
    research: bool = True
    """Whether it is folded away on the Distance page."""
    caution: str = ""
    """Shown wherever the distance is offered or used."""
