"""The project's part of the Cases page."""


def show_projects() -> None:
    """Recent projects, adding, erasing and the history."""


def show_saving() -> None:
    """Where the open work is kept."""
