"""What a case must have in common with the patient to be considered at all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Bools
from casekin.cases.conditions import Condition, meeting, parse_condition, split_condition
from casekin.cases.derived import Gathered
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
    condition: Condition | None = None
    """If given, a case must meet it, whatever the patient's own value is."""

    def told(self, schema: Schema) -> str:
        """Such as "the same sex" or "age within 10 years"."""
        column = schema.by_name[self.column]
        name, unit = column.label or column.name, "days" if column.kind == "date" else column.unit
        if self.condition:
            return self.condition.told(schema, briefly=True)
        if column.coding and column.coding.ranked:
            return f"the same main {name}"
        return (
            f"{name} within {self.within:g} {unit}".strip() if self.within else f"the same {name}"
        )


def parse_rules(schema: Schema, texts: Rules) -> tuple[Rule, ...]:
    """``sex`` asks for the same value and ``age:10`` for one within 10.

    A condition such as ``age>=70`` or ``diag=250.1*`` holds whatever the patient's value is.
    Commas separate rules.
    """
    if isinstance(texts, str):
        texts = [texts] if texts in schema.by_name else _separated(schema, texts)
    elif isinstance(texts, Mapping):
        texts = [f"{name}:{within}" if within else name for name, within in texts.items()]
    return tuple(_rule(schema, text.strip()) for text in texts or () if text.strip())


def _separated(schema: Schema, text: str) -> list[str]:
    """After a condition, what names no column is a further value, as in ``stage=3,4,sex``."""
    parts: list[str] = []
    for part in map(str.strip, text.split(",")):
        named = part in schema.by_name or part.rpartition(":")[0] in schema.by_name
        follows = parts and split_condition(parts[-1]) and parts[-1] not in schema.by_name
        if follows and not (named or split_condition(part)):
            parts[-1] += f",{part}"
        else:
            parts.append(part)
    return parts


def can_apply(matcher: Matcher, query: Queries, rule: Rule) -> bool:
    if rule.condition:
        return True
    if rule.column in coded_columns(matcher.cases.schema):
        return bool(_own_codes(matcher, query, rule.column))
    return not np.isnan(query.codes[0, matcher.encoding.position[rule.column]])


def coded_columns(schema: Schema) -> dict[str, str]:
    """The sets of codes and the numbered columns in them, each with the name of its set."""
    return {name: c.name for c in schema.coded for name in (c.name, *schema.sources_of(c.name))}


def allowed_by(matcher: Matcher, query: Queries, rules: Sequence[Rule]) -> Bools | None:
    """The stored cases that meet every rule, which a blank never does; None with no rules."""
    if not rules:
        return None
    encoding = matcher.encoding
    allowed = np.ones(len(matcher.cases), dtype=bool)
    for rule in rules:
        if rule.condition:
            allowed &= meeting(matcher.cases, [rule.condition])[0]
            continue
        if rule.column in coded_columns(matcher.cases.schema):
            allowed &= _having_codes(matcher, query, rule)
            continue
        feature = encoding.position[rule.column]
        own = query.codes[0, feature]
        span = encoding.high[feature] - encoding.low[feature] or 1.0
        allowed &= np.abs(matcher.codes[:, feature] - own) <= rule.within / span + 1e-12
    return allowed


def _codes(schema: Schema, name: str, text: str) -> frozenset[str]:
    """The main code, or all where none is: of a set, or of one of its numbered columns."""
    whole = schema.by_name[coded_columns(schema)[name]]
    assert whole.coding is not None
    if isinstance(whole.derivation, Gathered) and name != whole.name:
        text = whole.derivation.part_of(text, name)
    codes = whole.coding.read(text)
    return frozenset(filter(None, [codes.main] if whole.coding.ranked else codes.present))


def _own_codes(matcher: Matcher, query: Queries, name: str) -> frozenset[str]:
    schema = matcher.cases.schema
    return _codes(schema, name, query.sets[coded_columns(schema)[name]][0])


def _having_codes(matcher: Matcher, query: Queries, rule: Rule) -> Bools:
    """A case needs the patient's main code or, if none is main, all their codes."""
    schema, own = matcher.cases.schema, _own_codes(matcher, query, rule.column)
    places, texts = pd.factorize(matcher.sets[coded_columns(schema)[rule.column]])
    return np.array([own <= _codes(schema, rule.column, text) for text in texts])[places]


def usual_rule(matcher: Matcher, name: str) -> Rule:
    """The same category, or a number within the feature's standard deviation, to one digit."""
    if name in matcher.encoding.levels or name in matcher.encoding.vocabularies:
        return Rule(name)
    feature, encoding = matcher.encoding.position[name], matcher.encoding
    spread = np.ma.masked_invalid(matcher.codes[:, feature]).std() or 0.0
    within = np.nan_to_num(spread * (encoding.high - encoding.low)[feature])
    return Rule(name, float(f"{within:.1g}"))


def _rule(schema: Schema, text: str) -> Rule:
    features = {column.name: column for column in schema.features if not column.encoded}
    name, _, margin = text.rpartition(":")
    coded = coded_columns(schema)
    if text in features or text in coded:
        return Rule(text)
    if split_condition(text) and text not in schema.by_name and name not in features:
        return condition_rule(schema, text)
    if text in schema.by_name or name not in features:
        raise CasekinError(
            f'"{text}" cannot be required to match, as it names no column that is used for '
            f"matching. Write COLUMN or COLUMN:MARGIN with one of: {listed(list(features))}."
        )
    if features[name].kind in ("category", "text"):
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


def condition_rule(schema: Schema, text: str) -> Rule:
    """Only on what is matched on: choosing cases by what came later would bias the estimate."""
    condition = parse_condition(schema, text)
    name = condition.column
    if schema.by_name[name].role != "feature" and name not in coded_columns(schema):
        raise CasekinError(
            f'"{text}" cannot be required, as "{name}" is not used for matching. Put the condition '
            "on a column that is."
        )
    return Rule(name, condition=condition)
