"""``casekin evaluate``: how distances do on patients that they never saw."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.commands.add import RecodeOption
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, print_table, progress_bar
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.validation_options import SchedulerOption, ValidationOptions

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase
    from casekin.cases.schema import Column
    from casekin.evaluation.validation import Validation

_BASELINES = "Also test plain matching and the plain models. Default: as the cohort's size allows."
_STAGE = "Predict with a second forest on the distances, in place of the neighbours' votes."


def register(app: typer.Typer) -> None:
    app.command("evaluate")(expand_groups(evaluate))


def evaluate(
    paths: CasesArgument,
    case_options: CaseOptions,
    recipe_options: RecipeOptions,
    options: ValidationOptions,
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Test on these cases. Repeat it for one file per view."),
    ] = None,
    test_records: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The long records of those cases. Repeatable."),
    ] = None,
    recode: RecodeOption = None,
    by: Annotated[
        str | None, typer.Option(metavar="COL", help="Also score each subgroup of this column.")
    ] = None,
    by_view: Annotated[
        bool, typer.Option("--by-view", help="Also test each view alone, and all as one table.")
    ] = False,
    second_stage: Annotated[bool | None, typer.Option(help=_STAGE)] = None,
    baselines: Annotated[bool | None, typer.Option(help=_BASELINES)] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test distances on patients they never saw.

    --distance takes several names between commas, and also the plain models model-forest,
    model-boost and model-linear.
    """
    from casekin.evaluation.plan import make_plan
    from casekin.evaluation.scores import document, read_test
    from casekin.evaluation.subgroups import grouping_column
    from casekin.evaluation.validation import validate
    from casekin.tables.records import with_records

    cases, settings = options.open(paths, case_options, recipe_options)
    plan = make_plan(
        cases,
        settings.get("distance"),
        settings=settings,
        second_stage=second_stage,
        by_view=by_view,
        baselines=baselines,
        **options.given(),
    )
    other = read_test(cases, with_records(test or None, test_records), options.cv, recode)
    column = None if by is None else grouping_column(cases, by)
    with progress_bar("Testing") as progress:
        validation = validate(cases, plan, test=other, scheduler=scheduler, progress=progress)

    whole = document(validation, cases)
    if column is not None:
        whole["subgroups"] = _subgroups(validation, cases if other is None else other, column)
    print_notes(whole["warnings"])
    if as_json:
        print_json(whole)
    else:
        _print(validation, cases, whole)


def _subgroups(validation: "Validation", tested: "CaseBase", column: "Column") -> list[Any]:
    from casekin.evaluation.metrics import METRICS
    from casekin.evaluation.subgroups import subgroups

    return [
        {"distance": method.name, "group": group.label, "cases": group.cases}
        | {name: score.value for name, score in group.scores.items() if name in METRICS}
        for method in validation.of_role("result")
        for group in subgroups(validation, method, tested, column)
    ]


def _print(validation: "Validation", cases: "CaseBase", whole: dict[str, Any]) -> None:
    from casekin.evaluation.verdict import figure, horizon_words

    print(whole["verdict"], end="\n\n")
    print(f"{validation.design}. {horizon_words(cases, validation)}".strip(), end="\n\n")
    main = validation.metric
    rows = []
    for row in (*whole["results"], *whole.get("views", ()), *whole["baselines"]):
        name = ", ".join(filter(None, (row["distance"], row.get("variant"))))
        interval = " to ".join(map(figure, row["intervals"].get(main, ())))
        scores = {score: row[score] for score in row["intervals"]}
        few = {
            f"{metric} {label}": value
            for metric in ("auc", "coverage")
            for label, value in row.get(f"{metric}_by_class", {}).items()
            if len(validation.truth.classes) <= 4
        }
        rows.append(
            {"distance": name, main: row.get(main), "95% interval": interval} | scores | few
        )
    _print_rows(rows)
    if "subgroups" in whole:
        print()
        _print_rows(whole["subgroups"])


def _print_rows(rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys(key for row in rows for key in row))
    print_table(header, ([row.get(key) for key in header] for row in rows))
