"""What the Cohort page remembers, and how it waits for long work. Both end with the distance."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from casekin.cohort.grouping import Method
from casekin.progress import Progress
from casekin.project.jobs import Job
from casekin.ui.jobs import show_job
from casekin.ui.state import workspace

T = TypeVar("T")

_PATIENCE = 1.5  # seconds before a progress bar is worth its flicker
ALL_GROUPS = 0


@dataclass
class Choices:
    method: Method = "hierarchy"
    count: int | None = None
    """None takes the suggested number of groups."""
    opened: int | None = None
    """The group that is drawn alone, or ``ALL_GROUPS`` for a sample of a large cohort."""
    picked: tuple[str, ...] = ()
    """What was selected by other means than a click in the views."""
    turn: int = 0
    """Goes up with ``picked``, so that the views start afresh from it."""
    review_all: bool = False

    def pick(self, *ids: str) -> None:
        self.picked, self.turn = ids, self.turn + 1

    def open(self, number: int | None, *ids: str) -> None:
        self.opened = number
        self.pick(*ids)


def choices() -> Choices:
    return workspace().cached("cohort-choices", Choices)


def latest(name: str, key: Hashable, compute: Callable[[], T]) -> T:
    """Keeps one result for each name: they are large, and filters make endless keys."""
    kept = _kept()
    if name not in kept or kept[name][0] != key:
        kept[name] = key, compute()
    return kept[name][1]


def awaited(name: str, key: Hashable, title: str, work: Callable[[Progress], T]) -> T:
    """The result of ``work``. Until there is one, shows its progress and ends the page."""
    job: Job[T] = latest(name, key, lambda: workspace().start(f"cohort-{name}", title, work))
    job.wait(0 if job.cancelled else _PATIENCE)
    if show_job(job):
        st.stop()
    if job.result is None:
        if job.cancelled:
            st.info(f"Cancelled: {title.lower()}.")
        if st.button("Start again"):
            del _kept()[name]
            st.rerun()
        st.stop()
    return job.result


def open_as_patient(case_id: str) -> None:
    workspace().set_patient(case_id)
    st.switch_page("pages/patient.py")


def _kept() -> dict[str, tuple[Hashable, Any]]:
    return workspace().cached("cohort-results", dict)
