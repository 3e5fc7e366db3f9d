"""What a case must have in common with the patient to be considered at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from casekin.arrays import Bools
from casekin.cases.schema import Schema
from casekin.errors import CasekinError
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries, listed


@dataclass(frozen=True)
class Rule:
    column: str
    within: float = 0.0
    """In the column's own unit, or in days for a date. 0 asks for the same value."""

    def __str__(self) -> str:
        return f"{self.column} within {self.within:g}" if self.within else f"same {self.column}"


def parse_rules(schema: Schema, texts: Sequence[str] | str) -> tuple[Rule, ...]:
    """``sex`` asks for the same value and ``age:10`` for one within 10. Commas separate rules."""
    if isinstance(texts, str):
        texts = [texts] if texts in schema.by_name else texts.split(",")
    return tuple(_rule(schema, text.strip()) for text in texts if text.strip())


def allowed_by(matcher: Matcher, query: Queries, rules: Sequence[Rule]) -> Bools | None:
    """The stored cases that meet every rule, which a blank never does; None with no rules."""
    if not rules:
        return None
    encoding = matcher.encoding
    allowed = np.ones(len(matcher.cases), dtype=bool)
    for rule in rules:
        feature = encoding.position[rule.column]
        if np.isnan(own := query.codes[0, feature]):
            raise CasekinError(
                f'Patient "{query.ids[0]}" has no usable value for "{rule.column}", which must '
                "match. Fill it in, or drop that requirement."
            )
        span = encoding.high[feature] - encoding.low[feature] or 1.0
        allowed &= np.abs(matcher.codes[:, feature] - own) <= rule.within / span + 1e-12
    return allowed


def usual_margin(matcher: Matcher, name: str) -> float:
    """A margin to start from: the feature's standard deviation, to one digit."""
    feature, encoding = matcher.encoding.position[name], matcher.encoding
    spread = np.ma.masked_invalid(matcher.codes[:, feature]).std() or 0.0
    return float(f"{np.nan_to_num(spread * (encoding.high - encoding.low)[feature]):.1g}")


def _rule(schema: Schema, text: str) -> Rule:
    features = {column.name: column for column in schema.features}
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
