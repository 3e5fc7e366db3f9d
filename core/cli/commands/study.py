"""``casekin study``: how the scores change with one setting."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from casekin.cli.case_options import CaseOptions
from casekin.cli.options import CasesArgument, JsonOption, expand_groups
from casekin.cli.output import print_json, print_notes, print_table, progress_bar, writing
from casekin.cli.recipe_options import RecipeOptions
from casekin.cli.validation_options import ForOutcomeOption, SchedulerOption, ValidationOptions


def register(app: typer.Typer) -> None:
    app.command("study")(expand_groups(study))


def study(
    name: Annotated[str, typer.Argument(metavar="STUDY", show_default=False)],
    paths: CasesArgument,
    case_options: CaseOptions,
    recipe_options: RecipeOptions,
    options: ValidationOptions,
    out: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Save the plot.")] = None,
    for_outcome: ForOutcomeOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Vary one setting and test again.

    STUDY is pairs, missing, imputers, trees, label-noise, feature-noise or metricity.
    --distance takes several names between commas.
    """
    from casekin.cases.named_outcomes import cases_under
    from casekin.evaluation.outcomes import chosen_outcome, horizon_under
    from casekin.evaluation.studies import plan_study, run_study, study_called
    from casekin.figures.validation_studies import standalone, study_figure

    axis = study_called(name).axis
    cases, settings, _ = options.open(paths, case_options, recipe_options)
    outcome = chosen_outcome(cases, for_outcome)
    given = options.given() | {"horizon": horizon_under(cases, outcome, options.horizon)}
    cases = cases_under(cases, outcome)
    plan = plan_study(name, cases, recipe_options.distance, settings, **given)
    with writing(out) if out else nullcontext() as file:
        with progress_bar("Studying") as progress:
            findings = run_study(name, cases, plan, scheduler=scheduler, progress=progress)
        if file:
            file.write(standalone(study_figure(findings)).encode())
    warnings = [*cases.warnings, *findings.notes]
    print_notes(warnings)
    if as_json:
        print_json(findings.to_json() | {"warnings": warnings})
    else:
        header = ["distance", axis, findings.metric_title, "95% from", "to"]
        width = 3 if findings.points and findings.points[0].low is None else len(header)
        print_table(header[:width], (list(vars(p).values())[:width] for p in findings.points))
