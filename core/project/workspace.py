"""What one browser has open: a project, a patient, and the jobs that run for them."""

import secrets
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from casekin.answer.answer import Answer
from casekin.answer.basis import Basis
from casekin.answer.question import Question
from casekin.cases.casebase import CaseBase
from casekin.cases.horizons import usual_horizon
from casekin.cases.queries import Patient
from casekin.distances.recipe import Recipe
from casekin.errors import CasekinError
from casekin.evidence.calibration import Calibration
from casekin.progress import Progress
from casekin.project import folder, history
from casekin.project.adding import Addition, adding
from casekin.project.database import Database
from casekin.project.erasing import Erasure, erase
from casekin.project.feedback import Mark
from casekin.project.jobs import Job, stop_if_cancelled
from casekin.project.project import Conflict, Project, read_about
from casekin.project.staleness import ListChange
from casekin.project.state import Change, State, learning, recipe_details, revision, upload
from casekin.report.patient import render_report
from casekin.retrieval.matcher import Matcher

T = TypeVar("T")

_MOST_CACHED = 200


class Workspace:
    """``browser`` is the key under which it is found after a restart; ``user`` is who signed in."""

    def __init__(self, browser: str = "", user: str = "") -> None:
        self.user = user
        self.project: Project | None = None
        self.question = Question()
        self.saving = True
        """Whether cases that are opened from now on are saved."""
        self.notices: list[str] = []
        """What the user is told until they dismiss it."""
        self.list_change: ListChange | None = None
        """What the last change did to the current patient's most similar cases."""
        self._answer: Answer | None = None
        self._kept: dict[str, Any] = {}
        self._browser = browser
        self._seat = browser or secrets.token_hex(16)
        self._who = user or history.computer_user()
        self._jobs: dict[str, Job[Any]] = {}
        self._memo: tuple[object, dict[Hashable, Any]] = None, {}
        self._lock = threading.RLock()

    @property
    def cases(self) -> CaseBase | None:
        return self.project.state.cases if self.project else None

    @property
    def matcher(self) -> Matcher | None:
        return self.project.state.matcher if self.project else None

    @property
    def recipe(self) -> Recipe | None:
        return matcher.recipe if (matcher := self.matcher) else None

    @property
    def calibration(self) -> Calibration:
        calibration = self.opened.state.calibration
        if calibration is None:
            raise CasekinError("No distance is learned yet. Learn one on the Distance page.")
        return calibration

    @property
    def patient(self) -> Patient | str | None:
        return self.question.patient

    @property
    def horizon(self) -> float | None:
        """The one time at which every page reads a time-to-event outcome; None for other kinds."""
        cases, chosen = self.cases, self.question.horizon
        if cases is None or cases.target.kind != "time":
            return None
        return usual_horizon(cases) if chosen is None else chosen

    @property
    def answer(self) -> Answer:
        """To the question as it stands. Reading it writes nothing; see ``ask``."""
        calibration, matcher, validation = self.calibration, self.matcher, self.validation
        assert matcher is not None
        basis = self.cached(
            ("basis", calibration, id(validation)), lambda: Basis(matcher, calibration, validation)
        )
        answer = self._answer
        if answer is None or answer.basis is not basis or answer.question != self.question:
            answer = self._answer = Answer.to(basis, self.question)
        return answer

    @property
    def validation(self) -> Any:
        return self.project.state.validation if self.project else None

    @validation.setter
    def validation(self, result: Any) -> None:
        def validated(state: State) -> Change:
            stop_if_cancelled()  # as it is when the cases have changed
            return Change(replace(state, validation=result))

        self.opened.update(validated, undoable=False)

    @property
    def opened(self) -> Project:
        if self.project is None:
            raise CasekinError("No cases are open. Open some on the Cases page.")
        return self.project

    @property
    def path(self) -> Path | None:
        """Where the open project is saved, if it is."""
        return self.project.database.path if self.project else None

    @property
    def busy(self) -> bool:
        return any(job.running for job in list(self._jobs.values()))

    def resume(self) -> None:
        """Go on where this browser left off."""
        bookmark = folder.read_bookmark(self._browser)
        self.saving = bookmark.saving
        if bookmark.project and Path(bookmark.project).exists():
            with self._noticing():
                self.open_project(Path(bookmark.project))

    def open_cases(self, cases: CaseBase) -> None:
        """Start a project."""
        self._start(Project.create(upload(cases), self._who, self.user))

    def revise_cases(self, cases: CaseBase) -> None:
        """The same cases with other roles or kinds. What was learned from them is dropped."""
        self.cancel_jobs()
        with self.changing():
            self.opened.update(lambda state: revision(state, cases))

    def open_project(self, path: Path) -> None:
        database = Database(path.absolute())
        if self.user and not read_about(database).admits(self.user):
            raise CasekinError("This project is not shared with you. Ask its owner to share it.")
        self._switch(Project.open(database, self._who))

    def import_project(self, name: str, data: bytes) -> None:
        """Work on a copy of a project file."""
        self._start(Project.open(Database.from_bytes(name, data), self._who).portable(self.user))

    def close(self) -> None:
        self._switch(None)

    def set_saving(self, saving: bool) -> None:
        self.saving = saving
        self._bookmark()

    def save(self) -> None:
        """Save a project that was in memory only, now and as it goes."""
        self.opened.move(folder.new_project_path())
        self._bookmark()

    def delete_saved(self) -> None:
        """Go on in memory only."""
        project = self._owned()
        saved = project.database
        project.move(None)
        saved.delete()
        self._bookmark()

    def share(self, users: tuple[str, ...]) -> None:
        self._owned().describe(shared_with=users)
        self.record("share", {"with": ", ".join(users) or "nobody"})

    def catch_up(self) -> None:
        """Take over what others have done to the open project, such as erasing a patient."""
        project = self.project
        if project is None or self.path is None:
            return
        try:
            changed = project.catch_up()
        except CasekinError as error:
            if not self.path.exists():
                self.close()
            self.notices.append(str(error) if self.project else "The project has been deleted.")
            return
        if self.user and not project.about.admits(self.user):
            self.close()
            self.notices.append("The project is no longer shared with you.")
        elif changed:
            self.cancel_jobs()
            self._afresh()
            self.notices.append("The project was changed elsewhere. This is its latest state.")

    def learn(self, recipe: Recipe) -> Job[None]:
        return self.start_change("Learning the distance", lambda s, p: learning(s, recipe, p))

    def start_change(self, title: str, work: Callable[[State, Progress], Change]) -> Job[None]:
        """Work out a change of the distance as the job "learn", and make it."""
        project = self.opened
        base = project.state

        def run(progress: Progress) -> None:
            change = work(base, progress)
            progress(1.0)
            with self.changing():
                project.commit(base, change)

        return self.start("learn", title, run)

    def add(self, addition: Addition) -> None:
        """A second click finds the cases already there, and does nothing."""
        project = self.opened
        base = project.state
        if base.cases is addition.after:
            return
        if base.cases is not addition.before:
            raise Conflict(project.about.name)
        self.cancel_jobs()
        with self.changing():
            project.commit(base, adding(base, addition))

    def erase(self, erasure: Erasure) -> Job[None]:
        project = self.opened

        def run(progress: Progress) -> None:
            with self.changing():
                erase(project, erasure, progress)
            self.list_change = None

        return self.start("learn", "Erasing the patient and relearning without them", run)

    def undo(self) -> str:
        self.cancel_jobs()
        with self.changing():
            return self.opened.undo()

    def mark(self, marks: tuple[Mark, ...]) -> None:
        def marking(state: State) -> Change:
            marked = replace(state, feedback=state.feedback.marking(marks))
            return Change(marked, "mark", history.marks_details(marks))

        self.opened.update(marking)

    def adjust(self, recipe: Recipe) -> None:
        """Other view weights, with no relearning."""

        def adjusting(state: State) -> Change:
            assert state.matcher is not None
            adjusted = state.under(state.matcher.adjusted(recipe))
            return Change(adjusted, "adjust", recipe_details(recipe))

        if recipe != self.recipe:
            with self.changing():
                self.opened.update(adjusting)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around a change of the project: keeps the current patient in step with it."""
        matcher, cases = self.matcher, self.cases
        yield
        if self.cases is not cases:
            self.cancel_jobs(but="learn")
            self._afresh()
        if self.matcher is not matcher:
            shown = self.question.k
            self.list_change = ListChange.between(matcher, self.matcher, self.patient, shown)
            self._record_answer()

    def list_change_under(self, state: State) -> ListChange | None:
        return ListChange.between(self.matcher, state.matcher, self.patient, self.question.k)

    def set_patient(self, patient: Patient | str | None) -> None:
        self.ask(patient=patient)

    def ask(self, **changes: Any) -> None:
        """Change fields of the question. It is kept, and its answer goes into the history."""
        if replace(self.question, **changes) == self.question:
            return
        before = self.cases
        self.catch_up()
        after = self.cases
        # A patient entered against outdated cases may be the very one who has been erased.
        if before and after and (after is before or _only_grew(before, after)):
            self.question, self.list_change = replace(self.question, **changes), None
            with self._noticing():
                asked = None if self.question == Question() else self.question.to_json()
                self.opened.keep_patient(self._seat, asked)
            self._record_answer()

    def give_verdict(self, agrees: bool, reason: str) -> None:
        if not (agrees or reason):
            raise CasekinError("Give a reason for overriding, so that others can follow it later.")
        details = {"reason": reason} | history.result_details(self.answer)
        self.opened.record("agree" if agrees else "override", details)

    def report(self, answer: Answer, *, ids: bool, for_patient: bool) -> str:
        self.record("report", {"ids": ids, "for_patient": for_patient})
        return render_report(answer, ids=ids, for_patient=for_patient)

    def set_competing(self, statuses: tuple[str, ...]) -> Job[None]:
        """They belong to the outcome, so to every page. The distance need not be relearned."""
        return self.start_change(
            "Working out the risks again", lambda state, done: competing(state, statuses, done)
        )

    def start(self, name: str, title: str, work: Callable[[Progress], T]) -> Job[T]:
        """It takes the place of an earlier job of that name."""
        with self._lock:
            if earlier := self._jobs.get(name):
                earlier.cancel()
            job = self._jobs[name] = Job(title, work)
            return job

    def job(self, name: str) -> Job[Any] | None:
        return self._jobs.get(name)

    def cancel_jobs(self, but: str = "") -> None:
        """Their results are dropped too."""
        with self._lock:
            for name in self._jobs.keys() - {but}:
                job = self._jobs.pop(name)
                if job.running:
                    self.notices.append(f"Stopped before it was done: {job.title}.")
                job.cancel()

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Kept until the cases or the distance change."""
        basis = self.matcher or self.cases
        if self._memo[0] is not basis:
            self._memo = basis, {}
        memo = self._memo[1]
        try:
            value = memo.pop(key)
        except KeyError:
            value = compute()
        memo[key] = value
        for stale in list(memo)[:-_MOST_CACHED]:
            memo.pop(stale, None)
        return value

    def kept(self, name: str, make: Callable[[], T]) -> T:
        """What a page remembers, until the cases change."""
        if name not in self._kept:
            self._kept[name] = make()
        return self._kept[name]

    def record(self, action: str, details: Mapping[str, Any]) -> None:
        with self._noticing():
            self.opened.record(action, details)

    def _record_answer(self) -> None:
        if self.patient is not None and self.matcher is not None:
            with suppress(CasekinError):  # a patient with no usable field is told so on the page
                self.record("query", history.result_details(self.answer))

    def _start(self, project: Project) -> None:
        self._switch(project)
        if self.saving:
            try:
                self.save()
            except CasekinError as error:
                self.notices.append(f"{error} Until then, your work is in memory only.")

    def _switch(self, project: Project | None) -> None:
        self.notices.clear()
        self.cancel_jobs()
        self.project = project
        self._afresh()
        self._bookmark()

    def _afresh(self) -> None:
        """Forget what was derived from other cases. A patient who no longer fits is dropped."""
        self.question, self.list_change = Question(), None
        self._memo, self._answer, self._kept = (None, {}), None, {}
        if self.project and (asked := self.project.patient_of(self._seat)):
            self.question = Question.from_json(self.project.state.cases, asked)

    def _bookmark(self) -> None:
        if self._browser:
            folder.write_bookmark(self._browser, folder.Bookmark(str(self.path or ""), self.saving))

    def _owned(self) -> Project:
        if self.user and self.opened.about.owner != self.user:
            raise CasekinError(f"Only the project's owner, {self.opened.about.owner}, can do this.")
        return self.opened

    @contextmanager
    def _noticing(self) -> Iterator[None]:
        """A failure to take a note does not stop the work, but the user hears of it."""
        try:
            yield
        except Conflict:
            self.catch_up()
        except CasekinError as error:
            self.notices.append(str(error))


def competing(state: State, statuses: tuple[str, ...], progress: Progress) -> Change:
    assert state.matcher is not None
    cases = state.cases.with_competing(statuses)
    changed = replace(state, cases=cases, validation=None)
    changed = changed.under(replace(state.matcher, cases=cases), progress)
    return Change(changed, "revise", {"competing": ", ".join(statuses) or "none"})


def _only_grew(before: CaseBase, after: CaseBase) -> bool:
    return before.schema == after.schema and list(before.ids) == list(after.ids[: len(before)])
