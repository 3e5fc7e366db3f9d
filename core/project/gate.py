"""The one check before every read, change and download: who asks, and what they are looking at."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from casekin.errors import CasekinError
from casekin.project.project import Edition
from casekin.project.team import check_access

if TYPE_CHECKING:
    from casekin.project.access import Access


class Outdated(CasekinError):
    """A tab acted on something that is no longer so."""

    def __init__(self) -> None:
        super().__init__(
            "The project was changed elsewhere, so your last action was not carried out and "
            "nothing was written. Look at it as it is now, then try again."
        )


class Missed(CasekinError):
    """A click was on a control that the page no longer has."""

    def __init__(self) -> None:
        super().__init__(
            "The page had changed when your click arrived, so it was not carried out and nothing "
            "was written. Look at the page as it is now, then try again."
        )


class Tab:
    """One view of a workspace. A click acts on what the tab last drew, or not at all."""

    def __init__(self, work: "Access", sign_in: str = "") -> None:
        self.work = work
        self.sign_in = sign_in
        self.drawn = self.edition
        """What the page is being, or was last, drawn from."""
        self.seen = self.drawn
        """What the user had before them when they clicked."""

    @property
    def edition(self) -> Edition:
        project = self.work.project
        return (project.edition if project else Edition())._replace(saving=self.work.saving)

    def enter(self) -> None:
        """Refuses a user whose access has ended, and takes over what others have changed."""
        check_access(self.work.user, self.sign_in)
        self.work.catch_up()

    def check(self, edition: Edition) -> None:
        """Before showing or handing out what was worked out from ``edition``."""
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
            self.seen = self.drawn

    @contextmanager
    def acting(self, harmless: bool = False) -> Iterator[None]:
        """Around a change, which is ``harmless`` if it holds whatever the tab has missed."""
        try:
            self.enter() if harmless else self.check(self.seen)
        except CasekinError as error:
            self.refuse(error)
        before = self.edition
        yield
        if self.edition != before:  # its own change does not put a tab out of date
            self.seen = self.drawn = self.edition

    def refuse(self, error: CasekinError) -> NoReturn:
        raise error
