"""Two users with two tabs each click at random, and the server is killed as it saves.

Beside the product runs a model that is a few lists and counters. It says of every click whether it
must go through, and what the file must hold afterwards.
"""

import os
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from casekin import CasekinError
from casekin.distances.recipe import Recipe
from casekin.project.adding import plan_addition
from casekin.project.erasing import Erasure
from casekin.project.gate import Tab
from casekin.project.project import Project
from casekin.project.team import end_sign_in
from casekin.project.workspace import Workspace
from casekin.reading.further import read_further_cases
from tests.cohorts import cases_of, clinic_frame
from tests.project.test_erasing import decoded
from tests.project.test_team import SETTINGS

ANA, BEN = "ana@example.org", "ben@clinic.example"
FRAME = clinic_frame(200)
CHANGES = ("add", "correct", "erase", "undo")
CLICKS = (*CHANGES, *CHANGES, "share", "unshare", "verdict", "download", "ask")


@dataclass(eq=False)
class Page:
    """A tab, and what its widgets closed over when it was drawn."""

    tab: Tab
    version: object = None
    cases: object = None
    answer: object = None


class World:
    def __init__(self, seed, passphrase):
        self.random, self.tally = random.Random(seed), Counter()
        self.passphrase, self.fresh = passphrase, 24
        first = Workspace("ana", ANA)
        first.open_cases(cases_of(FRAME[: self.fresh]))
        first.learn(Recipe("gower")).wait()
        first.protect(passphrase), first.share((BEN,))
        self.path, self.database = first.path, first.project.database
        # The model.
        self.steps = [(frozenset(first.cases.ids), "")] * 2
        self.erased, self.shared, self.ended, self.version = set(), True, set(), 0
        self.sign_ins = {ANA: "ana0", BEN: "ben0"}
        self.start_server()

    def start_server(self):
        self.pages = []
        for user in (ANA, BEN):
            work = Workspace(user[:3], user)
            work.resume()
            self.pages += [Page(Tab(work, self.sign_ins[user])) for _ in range(2)]
        for page in self.pages:
            self.draw(page)

    def may(self, page):
        return page.tab.sign_in not in self.ended and (self.shared or page.tab.work.user == ANA)

    def draw(self, page):
        work = page.tab.work
        work.asking = lambda: page.tab
        if page.tab.sign_in in self.ended:
            with pytest.raises(CasekinError):
                page.tab.enter()
            page.tab = Tab(work, self.sign_ins[work.user])
        page.tab.enter()
        if not self.may(page):
            assert work.project is None
            with pytest.raises(CasekinError, match="not shared"):
                work.open_project(self.path, self.database.key)
            for other in self.pages:  # the project has closed under this user's other tab too
                other.version = None if other.tab.work is work else other.version
        elif work.project is None:
            work.open_project(self.path, self.database.key)
        with page.tab.drawing():
            if work.project:
                assert set(work.cases.ids) == self.steps[-1][0] and work.patient not in self.erased
                page.version, page.cases = (self.version, work.project), work.cases
                page.answer = work.answer if work.matcher and work.patient else None

    def plan(self, page, click):
        """What the click does, and the steps that the project then has."""
        work, cases, (ids, label) = page.tab.work, page.cases, self.steps[-1]
        case = self.random.choice(sorted(cases.ids))
        if click == "add":
            row, self.fresh = FRAME[self.fresh : self.fresh + 1], self.fresh + 1
            addition = plan_addition(cases, read_further_cases(cases.schema, row))
            return lambda: work.add(addition), [*self.steps, (ids | set(row.case_id), label)]
        if click == "correct":
            label = f"label {self.random.random()}"
            columns = [
                replace(c, label=label) if c.name == "age" else c for c in cases.schema.columns
            ]
            corrected = replace(cases, schema=replace(cases.schema, columns=tuple(columns)))
            return lambda: work.revise_cases(corrected), [*self.steps, (ids, label)]
        if click == "erase":
            return lambda: work.erase(Erasure.of(cases, case)).wait(), [(ids - {case}, label)]
        return {
            "undo": work.undo,
            "share": lambda: work.share((BEN,)),
            "unshare": lambda: work.unshare(BEN),
            "verdict": lambda: work.give_verdict(False, f"Unlike {case}", page.answer),
            "download": work.download,
            "ask": lambda: work.set_patient(case),
        }[click], self.steps[:-1] if click == "undo" else self.steps

    def must_work(self, page, click):
        current = self.may(page) and page.version == (self.version, page.tab.work.project)
        owns = page.tab.work.user == ANA
        return current and {"share": owns, "unshare": owns, "undo": bool(self.steps[1:])}.get(
            click, True
        )

    def click(self, page, click):
        if page.cases is None or (click == "verdict" and page.answer is None):
            return
        work = page.tab.work
        work.asking = lambda: page.tab
        (act, steps), must = self.plan(page, click), self.must_work(page, click)
        before = self.path.read_bytes()
        try:
            act()
            done = True
        except CasekinError:
            done = False
        if click != "ask":  # which may catch up instead, so long as no erased patient comes back
            assert done == must, f"{work.user}: {click}"
            self.tally[click, done] += 1
        if not done or not self.may(page):
            assert self.path.read_bytes() == before
        elif click in CHANGES:
            self.take(steps, click)
        elif click in ("share", "unshare"):
            self.version += self.shared != (click == "share")
            self.shared = click == "share"
        self.draw(page)

    def kill(self, page, click):
        self.draw(page)
        if not self.must_work(page, click):
            return
        act, steps = self.plan(page, click)
        journal, delay = self.path.with_name(f"{self.path.name}-journal"), self.random.random()
        if (server := os.fork()) == 0:
            try:
                act()
            finally:
                os._exit(0)
        while not journal.exists() and not os.waitid(
            os.P_PID, server, os.WEXITED | os.WNOHANG | os.WNOWAIT
        ):
            time.sleep(0.0002)
        time.sleep(0.02 * delay**3)
        os.kill(server, signal.SIGKILL)
        self.tally["killed"] += os.waitpid(server, 0)[1] != 0
        if self.stored() != self.steps[-1]:
            self.take(steps, click)
        self.start_server()

    def take(self, steps, click):
        self.erased |= self.steps[-1][0] - steps[-1][0] if click == "erase" else set()
        self.steps, self.version = steps, self.version + 1

    def sign_out(self, page):
        user = page.tab.work.user
        end_sign_in(self.sign_ins[user])
        self.ended.add(self.sign_ins[user])
        self.sign_ins[user] += "0"

    def stored(self):
        cases = Project.open(self.database, "test").state.cases
        return frozenset(cases.ids), cases.schema.by_name["age"].label or ""

    def check(self):
        assert self.stored() == self.steps[-1]
        project = Project.open(self.database, "test")
        entries = project.entries()
        assert "damaged" not in {entry.action for entry in entries}
        text = repr([entries, project.patient_of("ana"), project.patient_of("ben")]).encode()
        text += b"" if self.passphrase else decoded(self.path)
        assert not [case for case in self.erased if case.encode() in text]

    def step(self):
        page, luck = self.random.choice(self.pages), self.random.random()
        if luck < 0.07:
            self.kill(page, self.random.choice(CHANGES))
        elif luck < 0.11:
            self.sign_out(page)
        elif luck < 0.4:
            self.draw(page)
        elif len(self.steps[-1][0]) > 12:
            self.click(page, self.random.choice(CLICKS))
        self.check()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("seed", "passphrase"), [(0, ""), (1, "correct horse")])
def test_only_a_click_on_the_present_state_by_who_may_changes_a_project(seed, passphrase, home):
    home.mkdir()
    (home / "sign-in.toml").write_text(SETTINGS)
    world = World(seed, passphrase)
    for _ in range(220):
        world.step()
    tried = {(click, done) for click in CHANGES for done in (True, False)}
    assert tried <= world.tally.keys() and world.tally["killed"] >= 3
