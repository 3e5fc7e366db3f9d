"""The one exception that users are meant to see."""

from casekin.notices import Remedy


class CasekinError(Exception):
    """An expected failure. Its message names the place, the cause and the remedy."""

    def __init__(self, text: str = "", remedy: Remedy | None = None) -> None:
        super().__init__(text)
        self.text = text
        """The message without the flag, for a page, which names its own control."""
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.text} (See {self.remedy.flag}.)" if self.remedy else self.text
