"""Work on a Dask cluster. The cases are sent to its scheduler and its workers."""

import pickle
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from casekin.errors import CasekinError
from casekin.progress import Progress, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries
from casekin.threads import blocks

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 30
_QUERIES_PER_TASK = 256
_ENDED = ("finished", "error", "cancelled")


@dataclass(frozen=True, eq=False, repr=False)
class Parcel:
    """The work and what all its tasks share. It travels as bytes and is opened once per worker."""

    packed: bytes

    @classmethod
    def of(cls, work: Callable[..., Any], shared: Any) -> "Parcel":
        return cls(pickle.dumps((work, shared)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.packed,)

    @cached_property
    def _opened(self) -> tuple[Callable[..., Any], Any]:
        return pickle.loads(self.packed)

    def run(self, task: Any) -> Any:
        work, shared = self._opened
        return work(shared, task, silent)


def answer_on_cluster(
    answer: Callable[[Matcher, Queries], list[R]],
    matcher: Matcher,
    queries: Queries,
    address: str,
    progress: Progress = silent,
) -> list[R]:
    """``answer(matcher, queries)``, block by block.

    ``answer`` is a module's function or a ``partial`` of one. It should give plain values: a
    Neighbourhood would bring all the stored cases back with it.
    """
    if (queries.rows >= 0).any():
        matcher.complete()
    which = np.arange(len(queries))
    tasks = [queries.take(which[block]) for block in blocks(len(queries), _QUERIES_PER_TASK)]
    answers = run_on_cluster(_answer, (answer, matcher), tasks, address, progress)
    return [one for block in answers for one in block]


def _answer(
    shared: tuple[Callable[[Matcher, Queries], list[R]], Matcher], queries: Queries, _: Progress
) -> list[R]:
    answer, matcher = shared
    return answer(matcher, queries)


def run_on_cluster(
    work: Callable[[S, T, Progress], R],
    shared: S,
    tasks: Sequence[T],
    address: str,
    progress: Progress,
) -> list[R]:
    """``work`` on each task, in order. The scheduler reruns whatever a lost worker held."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise CasekinError('A scheduler needs Dask: pip install "casekin[cluster]".') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError):
        raise CasekinError(
            f'No Dask scheduler answers at "{address}". Start one with "dask scheduler", and give '
            "the address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        with client, warnings.catch_warnings():
            # Dask advises scattering large data, but scattered data are lost with their worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            parcel = client.submit(Parcel, Parcel.of(work, shared).packed, pure=False)
            futures = [client.submit(Parcel.run, parcel, task, pure=False) for task in tasks]
            return _gathered(client, futures, address, progress)
    except ImportError:
        raise CasekinError(
            f'The workers at "{address}" lack Casekin. Install this version of it on each.'
        ) from None
    except (OSError, CancelledError, KilledWorker):
        raise CasekinError(
            f'The cluster at "{address}" stopped answering, or the work kept ending its workers. '
            "Check that it runs and that its workers have enough memory."
        ) from None


def _gathered(client: Any, futures: list[Any], address: str, progress: Progress) -> list[Any]:
    """Results are fetched as they come, so that a lost worker takes few with it."""
    results: dict[int, Any] = {}
    staffed = time.monotonic()
    while len(results) < len(futures):
        if client.nthreads():
            staffed = time.monotonic()
        elif time.monotonic() - staffed > _WORKERLESS_SECONDS:
            raise CasekinError(
                f'The scheduler at "{address}" has no workers. Start some with "dask worker".'
            )
        ended = [n for n, f in enumerate(futures) if n not in results and f.status in _ENDED]
        if not ended:
            time.sleep(POLL_SECONDS)
        for number in ended:
            with suppress(TimeoutError):  # its worker was lost just now
                results[number] = futures[number].result(_WORKERLESS_SECONDS)
        progress(len(results) / len(futures))
    return [results[number] for number in range(len(futures))]
