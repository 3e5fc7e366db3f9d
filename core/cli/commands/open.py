"""``casekin [FILE] [--port N]``: serve the dashboard and show it in the browser."""

import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import expand_groups
from casekin.cli.sources import saved_project
from casekin.errors import CasekinError

_LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(8501, 8601)


def register(app: typer.Typer) -> None:
    app.command("open")(expand_groups(open_dashboard))


def open_dashboard(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Cases or a saved project to start with."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="N", help="Default: the first free from 8501."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but this machine's own needs sign-in.")
    ] = _LOOPBACK,
    browser: Annotated[bool, typer.Option(help="Show the dashboard in the browser.")] = True,
    *,
    case_options: CaseOptions,
) -> None:
    """Open the dashboard. The word "open" may be left out."""
    from casekin.project.team import server_options

    team = server_options(host)
    port = _free_port(host, port)
    config = {"server.address": host, "server.port": port, "logger.hideWelcomeMessage": True}
    if files and team:
        raise CasekinError(
            "With sign-in, each user opens their own cases. Start casekin without a file."
        )
    if files:
        _offer(files, case_options)

    script = str(_app_script())
    dashboard = runpy.run_path(script)["app"]
    threading.Thread(target=_announce, args=(host, port, browser, not team), daemon=True).start()
    sys.argv = [script]  # Streamlit reads the settings beside this file
    dashboard.run(config=config | team)


def _app_script() -> Path:
    """A wheel has app.py inside the package, and a checkout has it beside."""
    package = Path(__file__).resolve().parents[2]
    shipped = package / "_app" / "app.py"
    return shipped if shipped.exists() else package.parent / "app.py"


def _offer(files: list[str], case_options: CaseOptions) -> None:
    """Reads the file now, so that a fault in it is told here and no server is left running."""
    from casekin.ui.project.browsers import browsers

    if project := saved_project(files, case_options):
        path, key = Path(files[0]).resolve(), project.database.key
        browsers().offer(lambda workspace: workspace.open_project(path, key))
        return
    cases = case_options.read(files)
    browsers().offer(lambda workspace: workspace.open_cases(cases))


def _free_port(host: str, wanted: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in _USUAL_PORTS if wanted is None else [wanted]:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            number = error.errno or 0
            cause = os.strerror(number) if number > 0 else "No such address"
        else:
            return port
    raise CasekinError(f"Cannot serve on {host}, port {port}: {cause}. Try another with --port.")


def _announce(host: str, port: int, browser: bool, needs_token: bool) -> None:
    from casekin.ui.project.door import launcher, with_token

    name = "localhost" if host in (_LOOPBACK, "0.0.0.0", "::") else host
    while True:
        try:
            socket.create_connection((name, port)).close()
            break
        except OSError:
            time.sleep(0.1)
    address = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    printed = with_token(address) if needs_token else address
    print(f"Casekin is at {printed} (Ctrl+C stops it)", flush=True)
    if browser:
        webbrowser.open(launcher(address) if needs_token else address)
