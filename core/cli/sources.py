"""``CASES...`` on the command line: one table, several joined on the id, or a saved project."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from casekin.cli.case_options import CaseOptions
from casekin.cli.output import print_notes, progress_bar
from casekin.cli.project_options import open_named
from casekin.cli.recipe_options import RecipeOptions
from casekin.errors import CasekinError
from casekin.protocol.protocol import LAYOUT_KEYS

if TYPE_CHECKING:
    from casekin.answer.basis import Basis
    from casekin.cases.casebase import CaseBase
    from casekin.distances.recipe import Recipe
    from casekin.project.project import Project
    from casekin.project.state import State
    from casekin.retrieval.matcher import Matcher

# What a project is asked under, and what says how a further file is laid out.
_USABLE_OPTIONS = {
    *("id", "patient", "outcome", "time", "competing", "event_name", "time_unit", "follow"),
    *("accept", "download", "protocol", *LAYOUT_KEYS),
}


def open_cases(paths: Sequence[Path | str], case_options: CaseOptions) -> "CaseBase":
    project = saved_project(paths, case_options)
    return case_options.applied_to(project.state.cases) if project else case_options.read(paths)


def open_matcher(
    paths: Sequence[Path | str], case_options: CaseOptions, recipe_options: RecipeOptions
) -> "Matcher":
    project = saved_project(paths, case_options)
    print_notes([notice.text for notice in project.notices] if project else [])
    matcher = _open(project, paths, case_options, recipe_options).matcher
    assert matcher is not None
    return matcher


def open_basis(
    paths: Sequence[Path | str], case_options: CaseOptions, recipe_options: RecipeOptions
) -> "tuple[Basis, Project | None]":
    project = saved_project(paths, case_options)
    return basis_from(project, paths, case_options, recipe_options), project


def basis_from(
    project: "Project | None",
    paths: Sequence[Path | str],
    case_options: CaseOptions,
    recipe_options: RecipeOptions,
) -> "Basis":
    from casekin.answer.basis import Basis
    from casekin.evidence.calibrating import at_levels_of, calibrate_all
    from casekin.project.answering import notices_of

    state = _open(project, paths, case_options, recipe_options)
    assert state.matcher is not None
    with progress_bar("Testing on held-out cases") as progress:
        calibrations = state.calibrations or calibrate_all(state.matcher, progress=progress)
    if project and not state.calibrations:
        calibrations = at_levels_of(calibrations, project.state.calibrations)
    notices = notices_of(project) if project else ()
    return Basis(state.matcher, calibrations, state.validation, notices)


def saved_project(paths: Sequence[Path | str], case_options: CaseOptions) -> "Project | None":
    """None if ``paths`` are tables."""
    from casekin.project.database import is_project

    path = next((Path(path) for path in paths if is_project(Path(path))), None)
    if path is None:
        return None
    if len(paths) > 1:
        raise CasekinError(
            f"{path.name} is a project, and can't be joined with other files. "
            "To put more cases into it, use: casekin add"
        )
    project = open_named(path)
    check_options(project, case_options)
    return project


def check_options(project: "Project", options: CaseOptions) -> None:
    """A project has its own way of reading cases. Options may repeat it, but not contradict it."""
    from casekin.reading.follow_up import follow_up_of

    if options == CaseOptions():
        return
    schema = project.state.cases.schema
    outcome = schema.outcome.column if schema.outcome else None
    times = ",".join(follow_up_of(schema).ends)
    settled = {
        "id": (options.id, schema.with_role("id")),
        "patient": (options.patient, schema.with_role("patient")),
        "outcome": (options.outcome, outcome),
        "time": (options.time, outcome if options.time == outcome else times or outcome),
    }
    for flag, (given, stored) in settled.items():
        if given is not None and given.casefold() != (stored or "").casefold():
            raise CasekinError(
                f"{project.database.name} was saved with --{flag} {stored or 'not set'}, not "
                f"{given}. Leave the option out, or fit a new project from the tables."
            )
    if any(value for name, value in vars(options).items() if name not in _USABLE_OPTIONS):
        print_notes(["A project keeps its own columns, so options on columns are not used."])


def recipe_for(state: "State", recipe_options: RecipeOptions) -> "Recipe":
    """The saved recipe under the options given. Weights belong to the distance they were for."""
    if state.matcher is None:
        return recipe_options.recipe(state.cases)
    saved = state.matcher.recipe
    same = recipe_options.distance in (None, saved.distance)
    return replace(saved if same else saved.as_learned(), **recipe_options.given())


def _restated(state: "State", cases: "CaseBase") -> "State":
    """Under other words for the outcome. Other competing statuses call for other estimates."""
    if cases is state.cases:
        return state
    restated = replace(state, cases=cases)
    if state.matcher is not None:
        restated = replace(restated, matcher=replace(state.matcher, cases=cases))
    if (cases.target.competing == state.cases.target.competing).all():
        return restated
    return replace(restated, calibrations=(), validation=None)


def _open(
    project: "Project | None",
    paths: Sequence[Path | str],
    case_options: CaseOptions,
    recipe_options: RecipeOptions,
) -> "State":
    """With a matcher, and with a calibration only where the saved one still holds."""
    from casekin.project.state import State
    from casekin.retrieval.matcher import learn

    if project is None:
        state = State(case_options.read(paths))
    else:
        state = _restated(project.state, case_options.applied_to(project.state.cases))
    recipe, saved = recipe_for(state, recipe_options), state.matcher
    if recipe.steering:
        print_notes([f"Steering by clinicians makes up {recipe.steering:.0%} of this distance."])
    if saved is not None and recipe == saved.recipe:
        return state
    if saved is not None and recipe.as_learned() == saved.recipe.as_learned():
        return replace(state, matcher=saved.adjusted(recipe), calibrations=())
    if project is not None:
        print_notes(["The project has no such distance, so it is learned now and not saved."])
    with progress_bar("Learning the distance") as progress:
        return replace(state, matcher=learn(state.cases, recipe, progress), calibrations=())
