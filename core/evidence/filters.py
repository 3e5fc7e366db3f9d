"""What a case must have in common with the patient to be considered at all."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from casekin.arrays import Bools
from casekin.cases.codes.coding import NONE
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
    family: str = ""
    """Of a column of codes: a code that a case must have or, with ``*``, any of its family."""

    def told(self, schema: Schema) -> str:
        """Such as "the same sex" or "age within 10 years"."""
        column = schema.by_name[self.column]
        name, unit = column.label or column.name, "days" if column.kind == "date" else column.unit
        if self.family:
            return f"{name} {self.family}"
        if column.coding and column.coding.ranked:
            return f"the same main {name}"
        return (
            f"{name} within {self.within:g} {unit}".strip() if self.within else f"the same {name}"
        )


def parse_rules(schema: Schema, texts: Rules) -> tuple[Rule, ...]:
    """``sex`` asks for the same value and ``age:10`` for one within 10.

    ``diag=250.1*`` asks for a code of that family. Commas separate rules.
    """
    if isinstance(texts, str):
        texts = [texts] if texts in schema.by_name else texts.split(",")
    elif isinstance(texts, Mapping):
        texts = [f"{name}:{within}" if within else name for name, within in texts.items()]
    return tuple(_rule(schema, text.strip()) for text in texts or () if text.strip())


def can_apply(matcher: Matcher, query: Queries, rule: Rule) -> bool:
    if rule.column in coded_columns(matcher.cases.schema):
        return bool(rule.family or _own_codes(matcher, query, rule.column))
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
        if rule.column in coded_columns(matcher.cases.schema):
            allowed &= _having_codes(matcher, query, rule)
            continue
        feature = encoding.position[rule.column]
        own = query.codes[0, feature]
        span = encoding.high[feature] - encoding.low[feature] or 1.0
        allowed &= np.abs(matcher.codes[:, feature] - own) <= rule.within / span + 1e-12
    return allowed


def _codes(schema: Schema, name: str, text: str, main_only: bool) -> frozenset[str]:
    """Those of a set, or those that one of its numbered columns gave it."""
    whole = schema.by_name[coded_columns(schema)[name]]
    assert whole.coding is not None
    if isinstance(whole.derivation, Gathered) and name != whole.name:
        text = whole.derivation.part_of(text, name)
    codes = whole.coding.read(text)
    return frozenset(
        filter(None, [codes.main] if main_only and whole.coding.ranked else codes.present)
    )


def _own_codes(matcher: Matcher, query: Queries, name: str) -> frozenset[str]:
    schema = matcher.cases.schema
    return _codes(schema, name, query.sets[coded_columns(schema)[name]][0], main_only=True)


def _having_codes(matcher: Matcher, query: Queries, rule: Rule) -> Bools:
    """With no family, a case needs the patient's main code or, if none is main, all their codes."""
    schema = matcher.cases.schema
    whole = coded_columns(schema)[rule.column]
    coding, own = (
        matcher.encoding.vocabularies[whole].coding,
        _own_codes(matcher, query, rule.column),
    )
    places, texts = pd.factorize(matcher.sets[whole])
    theirs = [_codes(schema, rule.column, text, not rule.family) for text in texts]
    if not rule.family:
        return np.array([own <= codes for codes in theirs])[places]
    wanted = {code for code in frozenset().union(*theirs) if coding.is_in(code, rule.family)}
    return np.array([not wanted.isdisjoint(codes) for codes in theirs])[places]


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
    start, _, family = (part.strip() for part in text.partition("="))
    if start in coded:
        return family_rule(schema, start, family)
    if start in features and family:
        raise CasekinError(
            f'"{start}" holds no codes. Write just "{start}", for the patient\'s value.'
        )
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


def family_rule(schema: Schema, name: str, family: str) -> Rule:
    """A family that its hierarchy cannot have is refused."""
    coding = schema.by_name[coded_columns(schema)[name]].coding
    assert coding is not None
    start = family.removesuffix("*").strip()
    whole = coding.nests and start == family and coding.code_of(start) != NONE
    if not start or "*" in start or (whole and coding.system and not coding.knows(start)):
        raise CasekinError(
            f'"{family}" is no code of "{name}". Write a code, or its start and a star, '
            f"as in {name}=250.1*."
        )
    return Rule(name, family=family)
