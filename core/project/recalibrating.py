"""Adopting a new site's level for a project's estimates, and taking it off again."""

from dataclasses import asdict, replace

from casekin.cases.casebase import CaseBase
from casekin.cases.labels import Recode
from casekin.errors import CasekinError
from casekin.evaluation.external import read_test_cases
from casekin.evaluation.plan import make_plan
from casekin.evaluation.recalibrating import measure
from casekin.evaluation.validation import Validation, validate
from casekin.evidence.recalibration import Recalibration
from casekin.progress import Progress, silent
from casekin.project.state import Change, State
from casekin.retrieval.matcher import Matcher
from casekin.tables.reading import Sources


def tested_at_site(
    matcher: Matcher, test: CaseBase, horizon: float | str | None, progress: Progress = silent
) -> Validation:
    """The distance in use, alone and without any earlier recalibration."""
    cases, recipe = matcher.cases, matcher.recipe
    plan = make_plan(
        cases, [recipe.distance], settings=asdict(recipe), horizon=horizon, baselines=False
    )
    return validate(cases, plan, test=test, progress=progress)


def measured_on(
    matcher: Matcher, source: Sources, recode: Recode, horizon: float | str | None
) -> Recalibration:
    validation = tested_at_site(matcher, read_test_cases(matcher.cases, source, recode), horizon)
    return measure(validation, matcher.cases, matcher.recipe)


def same_level(one: Recalibration | None, other: Recalibration | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.site_fingerprint == other.site_fingerprint and list(one.shifts) == list(other.shifts)


def adopted(state: State) -> Recalibration | None:
    return state.calibration.recalibration if state.calibration else None


def recalibrating(state: State, recalibration: Recalibration | None) -> Change:
    """None takes the adopted one off."""
    if state.calibration is None or state.calibration.model is None:
        raise CasekinError("There are no estimates to recalibrate. Learn a distance first.")
    changed = replace(state, calibration=replace(state.calibration, recalibration=recalibration))
    if recalibration is not None:
        found = {name: round(getattr(recalibration, name), 4) for name in ("expected", "observed")}
        about = {"file": recalibration.site, "patients": recalibration.patients}
        return Change(changed, "recalibrate", about | found)
    if (earlier := adopted(state)) is None:
        raise CasekinError("The estimates are not recalibrated, so there is nothing to remove.")
    return Change(changed, "unrecalibrate", {"file": earlier.site})
