"""What a case must have in common with the patient to be considered at all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools
from casekin.cases.schema import Schema
from casekin.errors import CasekinError
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries, listed

Rules = str | Sequence[str] | Mapping[str, float | None] | None


@dataclass(frozen=True)
class Rule:
    column: str
    within: float = 0.0
    """In the column's own unit, or in days for a date. 0 asks for the same value."""

    def told(self, schema: Schema) -> str:
        """Such as "the same sex" or "age within 10 years"."""
        column = schema.by_name[self.column]
        name, unit = column.label or column.name, "days" if column.kind == "date" else column.unit
        return (
            f"{name} within {self.within:g} {unit}".strip() if self.within else f"the same {name}"
        )


def parse_rules(schema: Schema, texts: Rules) -> tuple[Rule, ...]:
    """``sex`` asks for the same value and ``age:10`` for one within 10. Commas separate rules."""
    if isinstance(texts, str):
        texts = [texts] if texts in schema.by_name else texts.split(",")
    elif isinstance(texts, Mapping):
        texts = [f"{name}:{within}" if within else name for name, within in texts.items()]
    return tuple(_rule(schema, text.strip()) for text in texts or () if text.strip())


def can_apply(matcher: Matcher, query: Queries, rule: Rule) -> bool:
    return not np.isnan(query.codes[0, matcher.encoding.position[rule.column]])


def allowed_by(matcher: Matcher, query: Queries, rules: Sequence[Rule]) -> Bools | None:
    """The stored cases that meet every rule, which a blank never does; None with no rules."""
    if not rules:
        return None
    encoding = matcher.encoding
    allowed = np.ones(len(matcher.cases), dtype=bool)
    for rule in rules:
        feature = encoding.position[rule.column]
        own = query.codes[0, feature]
        span = encoding.high[feature] - encoding.low[feature] or 1.0
        allowed &= np.abs(matcher.codes[:, feature] - own) <= rule.within / span + 1e-12
    return allowed


def usual_rule(matcher: Matcher, name: str) -> Rule:
    """The same category, or a number within the feature's standard deviation, to one digit."""
    if name in matcher.encoding.levels:
        return Rule(name)
    feature, encoding = matcher.encoding.position[name], matcher.encoding
    spread = np.ma.masked_invalid(matcher.codes[:, feature]).std() or 0.0
    within = np.nan_to_num(spread * (encoding.high - encoding.low)[feature])
    return Rule(name, float(f"{within:.1g}"))


def _rule(schema: Schema, text: str) -> Rule:
    features = {column.name: column for column in schema.features if not column.encoded}
    name, _, margin = text.rpartition(":")
    if text in features:
        return Rule(text)
    if text in schema.by_name or name not in features:
        raise CasekinError(
            f'"{text}" cannot be required to match, as it names no column that is used for '
            f"matching. Write COLUMN or COLUMN:MARGIN with one of: {listed(list(features))}."
        )
    if features[name].kind == "category":
        raise CasekinError(f'"{name}" is a category, so it takes no margin. Write just "{name}".')
    try:
        within = float(margin)
    except ValueError:
        within = math.nan
    if not 0 <= within < math.inf:
        raise CasekinError(
            f'The margin in "{text}" must be a number of 0 or more, as in {name}:10.'
        )
    return Rule(name, within)
