"""What the Cohort page remembers, and how it waits for long work."""

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from casekin.cohort.grouping import Method
from casekin.distances.recipe import Recipe
from casekin.progress import Progress
from casekin.project.jobs import Job
from casekin.ui.jobs import show_job
from casekin.ui.layout import PageEnd
from casekin.ui.remembering import remembered
from casekin.ui.state import workspace

T = TypeVar("T")

_PATIENCE = 1.5  # seconds before a progress bar is worth its flicker
ALL_GROUPS = 0


@dataclass
class Place:
    """Where the user is among the groups of one distance."""

    recipe: Recipe | None
    method: Method = "hierarchy"
    count: int | None = None
    """None takes the suggested number of groups."""
    opened: int | None = None
    """The group that is drawn alone, or ``ALL_GROUPS`` for a sample of a large cohort."""
    sought: tuple[str, ...] = ()
    """A case that was searched for, and so is in every sample."""
    selected: tuple[str, ...] = ()
    turn: int = 0
    """Goes up when the selection is set from outside the views, so that they start afresh."""
    review_all: bool = False

    def select(self, ids: Sequence[str]) -> None:
        self.selected = tuple(ids)

    def pick(self, *ids: str) -> None:
        self.selected, self.turn = ids, self.turn + 1

    def open(self, number: int | None, *ids: str) -> None:
        self.opened, self.sought = number, ids
        self.pick(*ids)


def memory() -> dict[str, Any]:
    """It outlasts another page, a reload and a new distance, and ends with the cases."""
    return workspace().kept("cohort", dict)


def kept(name: str, default: Any = None, among: Container[Any] | None = None) -> dict[str, Any]:
    return remembered(memory(), f"cohort-{name}", default, among)


def place() -> Place:
    store, recipe = memory(), workspace().recipe
    if "place" not in store or store["place"].recipe != recipe:
        store["place"] = Place(recipe)
    return store["place"]


def latest(name: str, key: Hashable, compute: Callable[[], T]) -> T:
    """Keeps one result for each name: they are large, and filters make endless keys."""
    results = _results()
    if name not in results or results[name][0] != key:
        results[name] = key, compute()
    return results[name][1]


def awaited(name: str, key: Hashable, title: str, work: Callable[[Progress], T]) -> T:
    """The result of ``work``. Until there is one, shows its progress and ends the page."""
    job: Job[T] = latest(name, key, lambda: workspace().start(f"cohort-{name}", title, work))
    job.wait(0 if job.cancelled else _PATIENCE)
    if show_job(job):
        raise PageEnd
    if job.result is None:
        if job.cancelled:
            st.info(f"Cancelled: {title.lower()}.")
        if st.button("Start again"):
            del _results()[name]
            st.rerun()
        raise PageEnd
    return job.result


def open_as_patient(case_id: str) -> None:
    workspace().set_patient(case_id)
    st.switch_page("pages/patient.py")


def _results() -> dict[str, tuple[Hashable, Any]]:
    return workspace().cached("cohort-results", dict)
