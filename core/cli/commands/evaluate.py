"""``casekin evaluate``: how distances do on patients that they never saw."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.commands.add import RecodeOption
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, print_table, progress_bar, writing
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.validation_options import (
    ForOutcomeOption,
    SchedulerOption,
    TestRecordsOption,
    ValidationOptions,
)
from casekin.errors import CasekinError

if TYPE_CHECKING:
    from casekin.cases.casebase import CaseBase
    from casekin.evaluation.assessment import Assessment
    from casekin.evaluation.plan import Plan
    from casekin.evidence.estimate.recalibration import Recalibration

_BASELINES = "Also test plain matching and the plain models. Default: as the cohort's size allows."
_THRESHOLD = "Give sensitivity and the like at this chance, as 20% or CLASS=20%."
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
    test_records: TestRecordsOption = None,
    recode: RecodeOption = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Also score each subgroup of this column. Repeatable."),
    ] = None,
    threshold: Annotated[str | None, typer.Option(metavar="CHANCE", help=_THRESHOLD)] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a printable TRIPOD+AI dossier.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each tested case's estimate.")
    ] = None,
    for_outcome: ForOutcomeOption = None,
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
    from casekin.cases.wording import outcome_title
    from casekin.evaluation.external import read_test
    from casekin.evaluation.outcomes import assess, chosen_outcome
    from casekin.evaluation.plan import make_plan
    from casekin.project.recalibrating import adopted
    from casekin.tables.records import with_records

    if report and predictions and report.resolve() == predictions.resolve():
        raise CasekinError("The dossier and the predictions need a file each. Give two names.")
    cases, settings, state = options.open(paths, case_options, recipe_options)

    def site(name: str | None) -> "Recalibration | None":
        return adopted(state, name) if state else None

    def plan_for(name: str | None, view: "CaseBase", horizon: float | None) -> "Plan":
        given: dict[str, Any] = options.given() | {"horizon": horizon}
        return make_plan(
            view,
            settings.get("distance"),
            settings=settings,
            second_stage=second_stage,
            by_view=by_view,
            baselines=baselines,
            recalibration=site(name),
            **given,
        )

    other = read_test(cases, with_records(test or None, test_records), options.cv, recode)
    with ExitStack() as stack:  # a place that cannot be written is refused before the work
        dossier, table = (
            stack.enter_context(writing(path)) if path else None for path in (report, predictions)
        )
        with progress_bar("Testing") as progress:
            assessed = assess(
                cases,
                plan_for,
                other,
                outcome=for_outcome,
                horizon=options.horizon,
                by=by,
                threshold=threshold,
                scheduler=scheduler,
                progress=progress,
            )
        if dossier:
            from casekin.report.dossier import render_dossier

            used = replace(
                assessed, in_use=state.matcher.recipe if state and state.matcher else None
            )
            dossier.write(render_dossier(used, site(chosen_outcome(cases, for_outcome))).encode())
        if table:
            from casekin.evaluation.predictions import predictions as predicted
            from casekin.tables.export import csv_bytes

            table.write(csv_bytes(predicted(assessed)))
    print_notes(assessed.warnings)
    if assessed.others and (report or predictions):
        print_notes(["The files are of the main outcome. Choose another with --for-outcome."])
    if as_json:
        print_json(assessed.to_json())
        return
    for place, one in enumerate([assessed, *assessed.others.values()]):
        if not isinstance(one, str):
            if assessed.others:
                print("\n" * bool(place) + f"{outcome_title(one.cases)}:")
            _print(one)


def _print(assessed: "Assessment") -> None:
    from casekin.evaluation.metrics import figure
    from casekin.evaluation.verdict import horizon_words
    from casekin.report.validation_lists import list_rows
    from casekin.report.validation_tables import subgroup_rows, threshold_rows

    validation = assessed.validation
    print(assessed.verdict.text, end="\n\n")
    print(f"{validation.design}. {horizon_words(assessed.cases, validation)}".strip(), end="\n\n")
    if lists := list_rows(validation):
        print("The cases shown, apart from any estimate:")
        _print_rows(lists)
        print("\nThe estimates:")
    main = validation.metric
    rows = []
    for row in (
        *assessed.rows("result"),
        *assessed.rows("view"),
        *assessed.rows("baseline", "guess"),
    ):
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
    for method in validation.of_role("result"):
        own = replace(assessed, chosen_method=method.name)
        for name in own.by:
            print(f"\n{method.name}, by {own.groupings[name]}: the {own.subject}")
            _print_rows(subgroup_rows(own, name))
        if found := own.at_threshold(method):
            print(f"\n{method.name}, at {100 * found.threshold:.3g}%: the {own.subject}")
            _print_rows(threshold_rows(found))


def _print_rows(rows: list[dict[str, Any]]) -> None:
    header = list(dict.fromkeys(key for row in rows for key in row))
    print_table(header, ([row.get(key) for key in header] for row in rows))
