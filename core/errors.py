"""The one exception that users are meant to see."""

from casekin.notices import Remedy


class CasekinError(Exception):
    """An expected failure. Its message names the place, the cause and the remedy."""

    exit_status = 2
    """What the command line exits with."""

    def __init__(
        self, text: str = "", remedy: Remedy | None = None, other: Remedy | None = None
    ) -> None:
        super().__init__(text)
        self.text = text
        """The message without the flag, for a page, which names its own control."""
        self.remedy = remedy or other
        self.other = other if remedy else None
        """A second way out."""

    def __str__(self) -> str:
        flags = [remedy.flag for remedy in (self.remedy, self.other) if remedy]
        return f"{self.text} (See {', or '.join(flags)}.)" if flags else self.text
