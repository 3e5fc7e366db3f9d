"""``casekin protocol``: write down how the cases are read, to read further files alike."""

from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, expand_groups
from casekin.cli.output import print_notes, writing
from casekin.cli.sources import open_cases


def register(app: typer.Typer) -> None:
    app.command("protocol")(expand_groups(protocol))


def protocol(
    cases: CasesArgument,
    out: Annotated[Path, typer.Option(metavar="FILE.toml", help="The protocol to write.")],
    case_options: CaseOptions,
) -> None:
    """Write every decision on reading the cases as a protocol, which holds no patient."""
    from casekin.protocol.files import protocol_text
    from casekin.reading.settled import protocol_for_files

    opened = open_cases(cases, case_options)
    text = protocol_text(protocol_for_files(opened))
    print_notes(opened.warnings)
    with writing(out) as file:
        file.write(text.encode())
    print(f"Wrote the protocol of {opened.name} to {out}.")
