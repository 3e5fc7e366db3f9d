"""What is said of any comparison of treatments, whether for one patient or for a group."""

from collections.abc import Iterator

from casekin.arrays import Ints
from casekin.cases.casebase import CaseBase
from casekin.evidence.explain.reasons import feature_title
from casekin.evidence.treatments.balance import not_by_lot
from casekin.evidence.treatments.peers import Practice
from casekin.evidence.wording import together
from casekin.notices import Notice, Remedy

_MOST_NAMED = 25
_ASSOCIATION = (
    "These differences are associations, not proven effects: they are adjusted for what was "
    "recorded, and for nothing else that may have decided the treatment."
)
_RANDOMISED = (
    "The treatment is stated to have been randomised, so a difference estimates the effect of "
    "being assigned to it."
)
_NO_ADVICE = "This is no recommendation, and harms that are not listed are not weighed."


def meaning_in(cases: CaseBase) -> str:
    stated = cases.schema.treatment
    return f"{_RANDOMISED if stated and stated.randomised else _ASSOCIATION} {_NO_ADVICE}"


def adjusted_title(practice: Practice, feature: int) -> str:
    """The title of a feature or, beyond those, of a column of calendar time or site."""
    matcher = practice.matcher
    if (beyond := feature - matcher.codes.shape[1]) < 0:
        return feature_title(matcher, feature)
    return matcher.cases.schema.by_name[practice.models.setting.columns[beyond]].title


def adjustment_lists(practice: Practice) -> list[str]:
    """What was adjusted for, and what was not."""
    matcher, schema = practice.matcher, practice.matcher.cases.schema
    stated = schema.treatment
    assert stated is not None
    later = stated.later
    shown = [
        column.title
        for column in schema.columns
        if column.role == "shown" and column.kind in ("number", "category")
        if column.name not in (*later, *practice.models.setting.columns, *schema.design.columns)
        if not column.encoded
        if not (schema.endpoints and schema.endpoints.origin(column.name))
    ]
    ranked = matcher.ranked.tolist()
    adjusted = [feature_title(matcher, feature) for feature in ranked[:_MOST_NAMED]]
    lists = {
        "Adjusted for": _listed(adjusted, len(ranked)),
        "Adjusted for too, as calendar time or site": _listed(
            [schema.by_name[name].title for name in practice.models.setting.columns]
        ),
        "Left out, as known only after the treatment": _listed(
            [schema.by_name[name].title for name in later if name in schema.by_name]
        ),
        "Recorded, but not adjusted for": _listed(shown),
    }
    assumed = not (stated.randomised or schema.design.treated_at)
    return [f"{start}: {names}." for start, names in lists.items() if names] + [
        *["Every option is taken to have started at the index time."] * assumed,
    ]


def practice_notices(practice: Practice, unlike: Ints) -> Iterator[Notice]:
    """``unlike`` are the features that adjustment leaves clearly apart."""
    stated, title = practice.matcher.cases.schema.treatment, practice.options.column.title
    assert stated is not None

    def named(features: Ints) -> str:
        return together([adjusted_title(practice, feature) for feature in features[:3]])

    if len(telling := practice.telltales):
        yield Notice(
            "tells-treatment",
            f"{title} can be told from {named(telling)} alone. If that was known only "
            "after the choice, as a dose is, say so: while it is matched on, patients who had "
            "different options are never alike.",
            Remedy("after-treatment"),
        )
    if stated.randomised and practice.models.choice and len(odd := not_by_lot(practice)):
        yield Notice(
            "not-by-lot",
            f"{title} is said to be randomised, but its groups differ in {named(odd)} by "
            "more than chance would make them. Read the differences as associations.",
            Remedy("randomised"),
        )
    if len(unlike):
        yield Notice(
            "unbalanced",
            "Even after adjustment, those given each option differ in "
            f"{named(unlike)}. That may be why their outcomes differ.",
        )


def _listed(names: list[str], count: int = 0) -> str:
    more = max(count, len(names)) - min(len(names), _MOST_NAMED)
    return together(names[:_MOST_NAMED] + [f"{more:,} more"] * bool(more))
