"""How several files or sheets were put together, and the controls that change it."""

from casekin.cases.draft import Draft


def show_joining(draft: Draft) -> None:
    """Draws nothing for a single table."""
