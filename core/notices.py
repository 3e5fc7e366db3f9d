"""What the user should know, and what they can do about it, as data that each surface words."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    """An option to set. The command line names it as a flag, and a page as its own control."""

    option: str
    """The flag without its dashes, such as ``missing``."""
    value: str = ""

    @property
    def flag(self) -> str:
        return f"--{self.option} {self.value}".rstrip()


@dataclass(frozen=True)
class Notice:
    """Programs act on ``code``. ``text`` is for people, and names neither a flag nor a control."""

    code: str
    text: str
    remedy: Remedy | None = None
