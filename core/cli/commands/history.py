"""``casekin history`` and ``casekin undo``: what was done to a project, and taking it back."""

import typer

from casekin.cli.options import JsonOption
from casekin.cli.output import print_json, print_table
from casekin.cli.project_options import ProjectArgument, unlocked
from casekin.errors import CasekinError


def register(app: typer.Typer) -> None:
    app.command("history")(history)
    app.command("undo")(undo)


def history(file: ProjectArgument, json: JsonOption = False) -> None:
    """Who did what to a project, and when. Newest first."""
    from casekin.project.entries import damage_in

    entries = unlocked(file).entries()
    if json:
        rows = [
            {"time": e.time.isoformat(), "who": e.who, "action": e.action, "details": e.details}
            for e in entries
        ]
        print_json({"history": rows})
    else:
        print_table(
            ["When", "Who", "What", "Details"],
            [[e.when, e.who, e.title, e.summary] for e in entries],
        )
    if damage := damage_in(entries):
        raise CasekinError(f"{file.name}: {damage}")


def undo(file: ProjectArgument) -> None:
    """Take back the last change to a project."""
    project = unlocked(file)
    print(f"Undone: {project.undo().lower()}. {file.name} has {project.about.cases:,} cases.")
