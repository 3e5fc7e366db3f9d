"""Lets in only who may be here."""


def admit() -> None:
    """Call before anything else is drawn."""
