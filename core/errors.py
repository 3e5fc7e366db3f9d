"""The one exception that users are meant to see."""


class CasekinError(Exception):
    """An expected failure. Its message names the place, the cause and the remedy."""
