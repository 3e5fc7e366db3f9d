"""``casekin inspect``: how the files were read."""

from typing import TYPE_CHECKING, Any

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, print_table
from casekin.cli.sources import open_cases

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase

_PREVIEW_CASES = 20
_MOST_LISTED = 200


def register(app: typer.Typer) -> None:
    app.command("inspect")(expand_groups(inspect))


def inspect(
    files: CasesArgument,
    case_options: CaseOptions,
    as_json: JsonOption = False,
) -> None:
    """Show how the files were read."""
    from casekin.sources.encoded.later import needs

    cases = open_cases(files, case_options)
    if as_json:
        print_json(_document(cases))
    else:
        _print_columns(cases)
    print_notes([*cases.warnings, *map(str, needs(cases.schema))])


def _document(cases: "CaseBase") -> dict[str, Any]:
    from casekin.cases.display import plain

    names = [column.name for column in cases.schema.columns]
    frame = cases.frame[names]
    columns = [
        {"name": c.name, "kind": c.kind, "role": c.role, "missing": missing}
        | {"view": c.view or None, "label": c.label or None, "unit": c.unit or None}
        for c, missing in zip(cases.schema.columns, frame.isna().sum().tolist(), strict=True)
    ]
    rows = frame.head(_PREVIEW_CASES).to_numpy(dtype=object, copy=True)
    rows[:, [column.packed for column in cases.schema.columns]] = None
    preview = [dict(zip(names, map(plain, row), strict=True)) for row in rows]
    return {"rows": len(cases), "columns": columns, "preview": preview, "warnings": cases.warnings}


def _print_columns(cases: "CaseBase") -> None:
    from casekin.cases.named_outcomes import cases_by_outcome
    from casekin.cases.profile import outcome_read_back, overview, profiles
    from casekin.cases.treatment import treatment_read_back

    views = cases_by_outcome(cases)
    said = [f'Outcome "{name}": {outcome_read_back(view)}' for name, view in views.items()]
    said = said if said[1:] else [outcome_read_back(cases)]
    said += [treatment_read_back(cases)] if cases.schema.treatment else []
    print(f"{cases.name}: {overview(cases)}", *said, "", sep="\n")
    columns = cases.schema.columns
    print_table(
        ["column", "kind", "role", "blank", "values"],
        [
            [found.column.name, found.column.kind, found.column.role, found.missing, found.values]
            for found in profiles(cases, columns[:_MOST_LISTED])
        ],
    )
    if len(columns) > _MOST_LISTED:
        print(f"… and {len(columns) - _MOST_LISTED:,} more columns, which --json lists.")
