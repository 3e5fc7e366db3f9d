"""What the commands that change a project have in common."""

from pathlib import Path
from typing import Annotated

import typer

ProjectArgument = Annotated[Path, typer.Argument(metavar="FILE.casekin", help="A saved project.")]
PreviewOption = Annotated[
    bool, typer.Option("--preview", help="Show what would change, and save nothing.")
]
