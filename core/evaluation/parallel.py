"""Runs independent tasks here, in worker processes or on a Dask cluster, with equal results."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, wait
from typing import Any, TypeVar

from casekin.errors import CasekinError
from casekin.evaluation.cluster import POLL_SECONDS, Parcel, run_on_cluster
from casekin.progress import Progress, part
from casekin.threads import CORES

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

# A worker process takes seconds to start, and holds its own copy of the cases.
_WORTH_STARTING_SECONDS = 15.0
_CELLS_IN_ALL_WORKERS = 40_000_000
_ONE_THREAD = dict.fromkeys(("CASEKIN_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

_parcel: Parcel


def spread(
    work: Callable[[S, T, Progress], R],
    shared: S,
    tasks: Sequence[T],
    *,
    cells: int,
    scheduler: str | None,
    progress: Progress,
) -> list[R]:
    """``work`` on each task, in order. ``shared`` holds about ``cells`` values.

    Without a scheduler the tasks start here, where each already uses every core for its trees.
    If the rest look slow, worker processes take them over.
    """
    if scheduler is not None:
        return run_on_cluster(work, shared, tasks, scheduler, progress)
    results: list[R] = []
    quickest = float("inf")
    for done, task in enumerate(tasks):
        left = len(tasks) - done
        workers = min(CORES, left, _CELLS_IN_ALL_WORKERS // max(cells, 1))
        if done and workers > 1 and quickest * left > _WORTH_STARTING_SECONDS:
            rest = part(progress, done / len(tasks), 1)
            return results + run_in_processes(work, shared, tasks[done:], workers, rest)
        started = time.monotonic()
        results.append(
            work(shared, task, part(progress, done / len(tasks), (done + 1) / len(tasks)))
        )
        quickest = min(quickest, time.monotonic() - started)
    return results


def run_in_processes(
    work: Callable[[S, T, Progress], R],
    shared: S,
    tasks: Sequence[T],
    workers: int,
    progress: Progress,
) -> list[R]:
    """A failure or a cancellation stops the workers at once."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, initializer=_receive, initargs=(Parcel.of(work, shared),), env=_ONE_THREAD
    )
    try:
        futures = [pool.submit(_run, task) for task in tasks]
        waiting = set(futures)
        while waiting:
            ended, waiting = wait(waiting, POLL_SECONDS, FIRST_EXCEPTION)
            for future in ended:
                future.result()
            progress(1 - len(waiting) / len(tasks))
        return [future.result() for future in futures]
    except BrokenExecutor:
        raise CasekinError(
            "A worker process was stopped, probably for lack of memory. "
            "Set CASEKIN_THREADS=1 to work in one process."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _receive(parcel: Parcel) -> None:
    global _parcel
    _parcel = parcel


def _run(task: Any) -> Any:
    return _parcel.run(task)
