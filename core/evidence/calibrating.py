"""All that is settled before any patient is seen: for every outcome, and for the treatment."""

import hashlib
from dataclasses import replace

from casekin.cases.casebase import CaseBase
from casekin.cases.named_outcomes import cases_by_outcome
from casekin.cases.treatment import options_of
from casekin.evidence.estimate.calibration import Calibration, calibrate
from casekin.evidence.lists.checking import check_lists
from casekin.evidence.treatments.models import fit_models
from casekin.evidence.treatments.setting import Setting
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher

Calibrations = tuple[Calibration, ...]
"""One for each of the cases' outcomes, in their order."""


def calibrate_all(
    matcher: Matcher, earlier: Calibrations = (), progress: Progress = silent
) -> Calibrations:
    """Calibrate every outcome under the one distance, and fit the treatment's models."""
    cases = matcher.cases
    views = list(cases_by_outcome(cases).values()) or [cases]
    steps = len(views) + bool(cases.schema.treatment)
    before = [*earlier, *[None] * len(views)]
    main, *others = (
        _with_lists(
            matcher.over(view),
            earlier=before[done],
            progress=part(progress, done / steps, (done + 1) / steps),
        )
        for done, view in enumerate(views)
    )
    models = None
    if cases.schema.treatment:
        read = [one.learned_from for one in (main, *others)], shape_of(cases), cases.fingerprint
        source = hashlib.sha256(repr(read).encode()).hexdigest()[:16]
        models = earlier[0].treatment if earlier else None
        if models is None or models.source != source or not main.learned_from:
            models = fit_models(matcher, source, part(progress, 1 - 1 / steps, 1))
    return replace(main, treatment=models), *others


def at_levels_of(calibrations: Calibrations, earlier: Calibrations) -> Calibrations:
    """With the recalibrations that ``earlier`` had, outcome by outcome."""
    kept = earlier if len(earlier) == len(calibrations) else earlier[:1]
    pairs = zip(calibrations, kept, strict=False)
    moved = [replace(new, recalibration=old.recalibration) for new, old in pairs]
    return (*moved, *calibrations[len(moved) :])


def _with_lists(matcher: Matcher, earlier: Calibration | None, progress: Progress) -> Calibration:
    calibration = calibrate(matcher, earlier=earlier, progress=part(progress, 0, 0.9))
    return replace(calibration, lists=check_lists(matcher, part(progress, 0.9, 1)))


def shape_of(cases: CaseBase) -> tuple[object, ...]:
    """What must stay the same, as cases are added or relabelled, for a calibration to apply."""
    views = cases_by_outcome(cases).values()
    outcomes = [(v.target.classes, getattr(v.schema.outcome, "competing", ())) for v in views]
    if not cases.schema.treatment:
        return outcomes, ()
    options = options_of(cases)
    return outcomes, options.common, options.landmark and options.landmark.time, Setting.of(cases)
