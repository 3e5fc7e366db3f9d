"""The one check before every read, change and download: who asks, and what they are looking at."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from casekin.errors import CasekinError
from casekin.project.team import check_access

if TYPE_CHECKING:
    from casekin.project.workspace import Workspace


class Outdated(CasekinError):
    """A tab acted on something that is no longer so."""

    def __init__(self) -> None:
        super().__init__(
            "The project was changed elsewhere, so your last action was not carried out and "
            "nothing was written. Look at it as it is now, then try again."
        )


class Tab:
    """One view of a workspace. A click acts on what the tab last drew, or not at all."""

    def __init__(self, work: "Workspace", sign_in: str = "") -> None:
        self.work = work
        self.sign_in = sign_in
        self.drawn = self.edition
        """The edition of the project that the page is being, or was last, drawn from."""
        self._seen = self.drawn

    @property
    def edition(self) -> str:
        project = self.work.project
        return project.edition if project else ""

    def enter(self) -> None:
        """Refuses a user whose access has ended, and takes over what others have changed."""
        check_access(self.work.user, self.sign_in)
        self.work.catch_up()

    def check(self, edition: str) -> None:
        """Before showing or handing out what was worked out from ``edition`` of the project."""
        self.enter()
        if edition != self.edition:
            raise Outdated

    @contextmanager
    def drawing(self) -> Iterator[None]:
        """Around a whole page. The click that led to it was still made on the page before."""
        self.drawn = self.edition
        try:
            yield
        finally:
            self._seen = self.drawn

    @property
    def overtaken(self) -> bool:
        """Whether the project has changed under the page that was drawn last."""
        return self.drawn != self.edition

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Around a change. The tab's own change does not put it out of date."""
        try:
            self.check(self._seen)
        except CasekinError as error:
            self.refuse(error)
        yield
        self._seen = self.drawn = self.edition

    def refuse(self, error: CasekinError) -> NoReturn:
        raise error
