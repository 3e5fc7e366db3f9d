"""Writes the history beside the answering, so that no caller waits for the disk."""

import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from casekin.errors import CasekinError
from casekin.project.project import Conflict
from casekin.service.faults import log_fault
from casekin.service.refusals import Refusal
from casekin.service.served import Served, Snapshot

_PAUSE = 0.2  # seconds after a write, in which further questions gather for the next
_MOST_WAITING = 1000
_NOT_KEPT = {"note": "not kept, as a patient was erased at that moment"}

Details = Mapping[str, Any]


class _Waiting(NamedTuple):
    who: str
    action: str
    details: Callable[[], Details]
    erasures: int
    caller: str


class Recorder:
    """An entry changes no revision, so no tab of the dashboard is put out of date by it."""

    def __init__(self, served: Served) -> None:
        self._served = served
        self._waiting: list[_Waiting] = []
        self._failure = ""
        self._wanted, self._closing = threading.Event(), threading.Event()
        self._writing = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def check(self) -> None:
        """No question is answered that could not be put on record."""
        if self._failure:
            self.flush()
        if self._failure or len(self._waiting) >= _MOST_WAITING:
            cause = self._failure or "Another program is holding the project."
            raise Refusal("unavailable", f"The history cannot be written. {cause}")

    def add(self, seen: Snapshot, who: str, action: str, details: Callable[[], Details]) -> None:
        self._waiting.append(_Waiting(who, action, details, seen.about.erasures, seen.caller))

    def wake(self) -> None:
        """Once the caller has its answer."""
        if self._waiting:
            self._wanted.set()

    def flush(self) -> None:
        with self._writing:
            batch = self._waiting[:]
            try:
                self._write([(one, _worked_out(one)) for one in batch])
            except CasekinError as error:
                self._failure = error.text
            except Exception as error:  # or this thread would end, and the history with it
                log_fault(error)
                self._failure = "Casekin ran into a fault of its own."
            else:
                self._failure = ""
                del self._waiting[: len(batch)]

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        self._thread.join()
        self.flush()
        if lost := len(self._waiting):
            text = f"Error: {lost:,} of the last questions are not in the history. {self._failure}"
            print(text, file=sys.stderr)
            self._waiting.clear()

    def _run(self) -> None:
        while self._wanted.wait() and not self._closing.is_set():
            self._wanted.clear()
            self.flush()
            self._closing.wait(_PAUSE)
            if self._closing.is_set():
                return
            self.wake()

    def _write(self, batch: list[tuple[_Waiting, Details]]) -> None:
        """An answer from before an erasure may name the patient, so only its who and when stay."""
        while batch:
            self._served.catch_up()
            try:
                return self._served.project.record_many(
                    lambda about: [
                        (one.who, one.action, said if one.erasures == about.erasures else _NOT_KEPT)
                        for one, said in batch
                    ]
                )
            except Conflict:
                continue
        return None


def _worked_out(waiting: _Waiting) -> Details:
    try:
        return {**waiting.details(), **({"caller": waiting.caller} if waiting.caller else {})}
    except Exception as error:  # it must not hold up the entries behind it
        log_fault(error)
        return {"note": "not kept, by a fault of Casekin's own"}
