"""Long work on a thread of its own, with progress and cancel."""

import logging
import threading
import traceback
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from casekin.errors import CasekinError
from casekin.notices import Remedy
from casekin.progress import Cancelled, Progress

T = TypeVar("T")

_HERE = threading.local()


def stop_if_cancelled() -> None:
    """For work that is about to hand in its result. Outside a job it does nothing."""
    if hasattr(_HERE, "job") and _HERE.job.cancelled:
        raise Cancelled


class Job(Generic[T]):
    """Starts at once. It ends with a ``result``, with an ``error`` to show, or ``cancelled``."""

    def __init__(self, title: str, work: Callable[[Progress], T]) -> None:
        self.title = title
        self.progress = 0.0
        self.result: T | None = None
        self.error: str | None = None
        self.remedy: Remedy | None = None
        self.cancelled = False
        self.succeeded = False
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        """False from the moment of cancelling, though the work stops only at its next report."""
        return self._thread.is_alive() and not self.cancelled

    def cancel(self) -> None:
        self.cancelled = self.cancelled or self._thread.is_alive()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _report(self, done: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.progress = min(1.0, max(self.progress, float(done)))

    def _run(self, work: Callable[[Progress], T]) -> None:
        _HERE.job = self
        try:
            result = work(self._report)
            self._report(1.0)
            self.result, self.succeeded = result, True
        except Cancelled:
            self.cancelled = True
        except CasekinError as error:
            self.error, self.remedy = error.text, error.remedy
        except MemoryError:
            self.error = "The computer ran out of memory. Try fewer trees or fewer features."
        except Exception as error:
            # The exception's own text may quote a patient's values, so only its place is logged.
            kind, place = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger("casekin").error("A job failed with %s at\n%s", kind, place)
            self.error = f"This stopped on a fault in Casekin ({kind}). Nothing was changed."


class Jobs:
    """One job under each name. ``tell`` hears of those that are stopped by something else."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._jobs: dict[str, Job[Any]] = {}
        self._tell = tell
        self._lock = threading.RLock()

    @property
    def busy(self) -> bool:
        return any(job.running for job in list(self._jobs.values()))

    def get(self, name: str) -> Job[Any] | None:
        return self._jobs.get(name)

    def start(self, name: str, title: str, work: Callable[[Progress], T]) -> Job[T]:
        with self._lock:
            if earlier := self._jobs.get(name):
                self._stop(earlier, quietly=earlier.title == title)
            job = self._jobs[name] = Job(title, work)
            return job

    def cancel(self, but: str = "") -> None:
        """Their results are dropped too."""
        with self._lock:
            for name in self._jobs.keys() - {but}:
                self._stop(self._jobs.pop(name))

    def _stop(self, job: Job[Any], quietly: bool = False) -> None:
        if job.running and not quietly:
            self._tell(f"Stopped before it was done: {job.title}.")
        job.cancel()
