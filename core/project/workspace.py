"""What one browser has open."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from casekin.cases.casebase import CaseBase
from casekin.distances.recipe import Recipe
from casekin.progress import Progress, part
from casekin.project.jobs import Job

if TYPE_CHECKING:
    from casekin.cases.queries import Patient
    from casekin.evidence.calibration import Calibration
    from casekin.retrieval.matcher import Matcher

T = TypeVar("T")


class Workspace:
    def __init__(self) -> None:
        self.cases: CaseBase | None = None
        self.recipe: Recipe | None = None
        self.matcher: Matcher | None = None
        self.patient: Patient | str | None = None
        self.validation: Any = None
        self._jobs: dict[str, Job[Any]] = {}
        self._memo: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    @property
    def calibration(self) -> "Calibration":
        from casekin.evidence.calibration import calibrate

        matcher = self.matcher
        assert matcher is not None
        return self.cached("calibration", lambda: calibrate(matcher))

    def open_cases(self, cases: CaseBase) -> None:
        self.patient = self.recipe = None
        self.revise_cases(cases)

    def revise_cases(self, cases: CaseBase) -> None:
        for job in self._jobs.values():
            job.cancel()
        self.cases, self.matcher, self.validation = cases, None, None
        self._jobs, self._memo = {}, {}

    def learn(self, recipe: Recipe) -> Job[None]:
        from casekin.retrieval.matcher import learn

        cases = self.cases
        assert cases is not None

        def work(progress: Progress) -> None:
            matcher = learn(cases, recipe, part(progress, 0, 0.5)).complete(part(progress, 0.5, 1))
            progress(1.0)
            self.matcher, self.recipe, self._memo = matcher, recipe, {}

        return self.start("learn", "Learning the distance", work)

    def adjust(self, recipe: Recipe) -> None:
        assert self.matcher is not None
        self.matcher, self.recipe, self._memo = self.matcher.adjusted(recipe), recipe, {}

    def set_patient(self, patient: "Patient | str | None") -> None:
        self.patient = patient

    def start(self, name: str, title: str, work: Callable[[Progress], T]) -> Job[T]:
        if earlier := self._jobs.get(name):
            earlier.cancel()
        job = self._jobs[name] = Job(title, work)
        return job

    def job(self, name: str) -> Job[Any] | None:
        return self._jobs.get(name)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        memo = self._memo
        if key not in memo:
            memo[key] = compute()
        return memo[key]

    def record(self, action: str, details: Mapping[str, Any]) -> None:
        pass
