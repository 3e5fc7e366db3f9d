"""What a reader needs to judge a result: the cohort, the method and the intended use."""

from collections.abc import Sequence

from casekin.cases.casebase import CaseBase
from casekin.evaluation.metrics import METRICS
from casekin.evaluation.validation import Validation
from casekin.evaluation.verdict import with_interval
from casekin.evidence.calibration import Calibration
from casekin.evidence.filters import Rule
from casekin.evidence.followup import event_text
from casekin.evidence.wording import cases_text, outcome_title
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import view_title

INTENDED_USE = (
    "Casekin shows a clinician which past cases resemble a patient and what happened to them. It "
    "offers evidence to review, and gives no diagnosis and no advice on treatment. It is research "
    "software, and it is not for time-critical decisions."
)


def cohort_lines(cases: CaseBase) -> list[str]:
    target = cases.target
    lines = [
        f"{cases.name}: {cases_text(len(cases))} of {cases.patients.max() + 1:,} patients, "
        f"matched on {len(cases.schema.features):,} features."
    ]
    if target.kind != "none":
        lines.append(f"{outcome_title(cases)} is recorded for {cases_text(target.known.sum())}.")
    if target.kind == "time":
        lines.append(f"{(target.events & target.known).sum():,} had {event_text(cases)}.")
    return [*lines, f"Data fingerprint: {cases.fingerprint}"]


def method_lines(matcher: Matcher, rules: Sequence[Rule]) -> list[str]:
    distance, recipe = matcher.distance, matcher.recipe
    settings = {
        "distance": distance.name,
        "seed": str(recipe.seed),
        "trees": recipe.trees,
        "imputation": recipe.imputation,
        "features kept": recipe.select,
        "pairs": recipe.pairs,
    }
    lines = [
        f"{distance.title}. {distance.summary}",
        f"Settings: {', '.join(f'{name} {value}' for name, value in settings.items() if value)}.",
    ]
    if matcher.view_weights:
        shares = (f"{view_title(view)} {w:.0%}" for view, w in matcher.view_weights.items())
        lines.append(f"Weights of the views: {', '.join(shares)}.")
    if recipe.steering:
        lines.append(f"{recipe.steering:.0%} of the distance follows weights set by the user.")
    if rules:
        lines.append(f"Only cases with: {', '.join(map(str, rules))}.")
    return lines


def validated_lines(validation: Validation | None, matcher: Matcher) -> list[str]:
    """The scores of the distance in use, never those of another, beside the baselines."""
    name = matcher.distance.name
    if validation is None or (tested := validation.method(name)) is None:
        return []
    lines = [f"{validation.design}: {validation.truth.patient_count:,} patients."]
    plan = validation.plan
    if plan.recipe_for(name) != matcher.recipe or plan.counted or plan.second_stage:
        lines.append("That test used other settings of this distance than the report does.")
    rivals = [method for method in validation.of_role("baseline", "guess") if method is not tested]
    for method in (tested, *rivals):
        if (score := method.scores.get(validation.metric)) is not None:
            lines.append(
                f"{method.title}: {METRICS[validation.metric].title} {with_interval(score)}"
            )
    return lines


def held_out_lines(calibration: Calibration) -> list[str]:
    checked = cases_text(calibration.limits.held_out if calibration.limits else 0, "stored")
    lines = [
        f"The limits of precedent come from {checked}, each matched as if it were a new patient."
    ]
    if calibration.skill is not None:
        lines.append(
            f"On those, the squared error of the estimates was {abs(calibration.skill):.0%} "
            f"{'lower' if calibration.skill >= 0 else 'higher'} than that of quoting the whole "
            "cohort. The number of cases to count was chosen on the same cases, so this is "
            "slightly flattering."
        )
    return lines
