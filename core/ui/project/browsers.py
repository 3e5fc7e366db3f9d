"""The server's one registry: each browser's workspace, for as long as it may come back."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import streamlit as st

from casekin.project.team import end_sign_in
from casekin.project.workspace import Workspace

_KEPT_SAVED = 15 * 60  # seconds in memory after the last tab has gone
_KEPT_UNSAVED = 24 * 3600


@dataclass
class _Visit:
    """One user at one browser."""

    workspace: Workspace
    sessions: set[str] = field(default_factory=set)
    sign_ins: set[str] = field(default_factory=set)
    seen: float = field(default_factory=time.monotonic)
    resuming: threading.Lock = field(default_factory=threading.Lock)
    resumed: bool = False

    @property
    def present(self) -> bool:
        return any(map(st.runtime.get_instance().is_active_session, self.sessions))

    @property
    def expired(self) -> bool:
        if self.present or self.workspace.busy:
            self.seen = time.monotonic()
        locked = self.workspace.locked
        unsaved = self.workspace.unsaved or (locked and locked.path is None)
        kept = _KEPT_UNSAVED if unsaved else _KEPT_SAVED
        return time.monotonic() - self.seen > kept


class Browsers:
    def __init__(self) -> None:
        self._visits: dict[tuple[str, str], _Visit] = {}
        self._offers: list[Callable[[Workspace], object]] = []
        self._lock = threading.RLock()

    def workspace(self, browser: str, user: str) -> Workspace:
        if not browser:  # with cookies refused, the work lasts as long as the tab
            return Workspace(user=user)
        with self._lock:
            if (browser, user) not in self._visits:
                # A digest, so that no file holds what would let one pose as the browser.
                key = hashlib.sha256(f"{browser} {user}".encode()).hexdigest()[:32]
                self._visits[browser, user] = _Visit(Workspace(key, user))
            visit = self._visits[browser, user]
        with visit.resuming:  # it may have to relearn, and nobody else is to wait for that
            if not visit.resumed:
                visit.resumed = True
                visit.workspace.resume()
        return visit.workspace

    def stay(self, browser: str, own: Workspace, sign_in: str, session: str) -> Workspace:
        """Also signs out whoever had this browser before, and lets go of those long gone."""
        with self._lock:
            self.sign_out(browser, but=own.user)
            visit = self._visits.setdefault((browser, own.user), _Visit(own, resumed=True))
            if visit.sign_ins and sign_in not in visit.sign_ins:  # the last one has lapsed
                visit.workspace.sign_out()
            visit.sessions.add(session)
            visit.sign_ins |= {sign_in} - {""}
            self._visits = {key: one for key, one in self._visits.items() if not one.expired}
            return visit.workspace

    def sign_out(self, browser: str, but: str | None = None) -> None:
        with self._lock:
            for (where, user), visit in self._visits.items():
                if where == browser and user != but and visit.sign_ins:
                    visit.workspace.sign_out()
                    while visit.sign_ins:
                        end_sign_in(visit.sign_ins.pop())

    def open_elsewhere(self, own: Workspace) -> set[Path]:
        """The saved projects that another browser has open at this moment."""
        with self._lock:
            others = [visit.workspace for visit in self._visits.values() if visit.present]
        return {other.path for other in others if other is not own and other.path}

    def offer(self, open_in: Callable[[Workspace], object]) -> None:
        """The file named on the command line goes to the first browser that calls, and no other."""
        self._offers.append(open_in)

    def take_offer(self, workspace: Workspace) -> None:
        with self._lock:
            offers, self._offers = self._offers, []
        for open_in in offers:
            open_in(workspace)


@cache  # not st.cache_resource, which any browser can ask Streamlit to clear
def browsers() -> Browsers:
    return Browsers()
