"""``casekin monitor``: how a project's estimates have fared since they were given."""

import typer

from casekin.cli.options import JsonOption
from casekin.cli.output import print_json, print_table
from casekin.cli.project_options import ProjectArgument, open_named


def register(app: typer.Typer) -> None:
    app.command("monitor")(monitor)


def monitor(file: ProjectArgument, json: JsonOption = False) -> None:
    """Score the estimates in the history against the outcomes that were added later."""
    from casekin.project.monitoring.report import monitoring_of
    from casekin.project.monitoring.tables import tables_of

    monitoring = monitoring_of(open_named(file))
    if json:
        print_json(monitoring.to_dict())
        return
    print(monitoring)
    for title, table in tables_of(monitoring).items():
        if len(table):
            print(f"\n{title}", flush=True)
            print_table(list(table.columns), table.to_numpy().tolist())
