"""The ``casekin`` command.

Command modules import the library inside their functions, so that ``--help`` answers at once.
"""

import atexit
import gc
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from casekin.cli import commands
from casekin.cli.encoding import showing_encoding
from casekin.cli.streams import inert, plain_streams
from casekin.errors import CasekinError
from casekin.writing import command_line

_HELP = """Find the past cases most like a patient.

With no command, or with just a file, casekin opens the dashboard: casekin [FILE] [--port N]
"""


def main(arguments: Sequence[str] | None = None) -> None:
    # Tracebacks stay plain: the decorated ones can print local variables, and so patient data.
    app = typer.Typer(
        help=_HELP, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)

    own_process = arguments is None
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    known = {command.name for command in app.registered_commands} | {"--help"}
    if not arguments or arguments[0] not in known:
        arguments.insert(0, "open")
    if own_process and arguments[0] not in ("open", "serve"):
        # Sweeping the libraries' objects again and again would take a quarter of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with plain_streams(), showing_encoding(), command_line(arguments[1:]):
            app(arguments, prog_name="casekin")
    except CasekinError as error:
        print(inert(f"Error: {error}"), file=sys.stderr)
        sys.exit(error.exit_status)
