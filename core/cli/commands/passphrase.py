"""``casekin passphrase``: set, change or remove a project's passphrase."""

from typing import Annotated

import typer

from casekin.cli.project_options import NEW_PASSPHRASE, ProjectArgument, new_passphrase, unlocked


def register(app: typer.Typer) -> None:
    app.command("passphrase")(passphrase)


def passphrase(
    file: ProjectArgument,
    remove: Annotated[bool, typer.Option("--remove", help="Keep it unencrypted.")] = False,
) -> None:
    """Encrypt a project with a passphrase, or change it.

    The present one is asked for or in CASEKIN_PASSPHRASE, and the new one in
    CASEKIN_NEW_PASSPHRASE. A forgotten passphrase cannot be recovered.
    """
    from casekin.project.sealing import Key

    project = unlocked(file)
    project.protect(Key() if remove else Key.new(new_passphrase(NEW_PASSPHRASE)))
    now = "is not encrypted" if remove else "is protected by the new passphrase"
    print(f"{file.name} {now}. Earlier copies and backups are as they were.")
