"""The columns that always count, whatever they foretell: who the patient is and what they have."""

import re

import numpy as np

from casekin.arrays import Codes, Floats, Ints
from casekin.cases.casebase import CaseBase
from casekin.cases.schema import Column
from casekin.cases.units import is_age
from casekin.preparation.encoding import Encoding
from casekin.preparation.measures import charting_habits
from casekin.preparation.training import FLOOR
from casekin.preparation.vocabulary import Vocabulary

# On the scale of FLOOR.
_ESSENTIAL_NUMBER = 0.5
_ESSENTIAL_CATEGORY = 0.3

_SEX = r"(birth |patient |biological |is )?(sex[eo]?|sesso|gender|geschlecht|geslacht|(fe)?male)"
_SEXES = {"f", "m", "w", "female", "male", "man", "woman", "men", "women"}
_MAIN = r"(main|primary|principal|admission|admitting|index|haupt) ?"
_DIAGNOSIS = r"(diagnos[ei]s?|diagn[oó]stico?|diag|dx|disease|dz|icd ?(9|10|11)?)"
_DIAGNOSES = (
    rf"{_MAIN}{_DIAGNOSIS}( code| group| name)?",
    rf"{_DIAGNOSIS} ?(code|group|name|main|primary|0?1)?",
    r"(histology|(cancer|tumou?r) (type|site)|primary site)",
)


def essential_columns(cases: CaseBase) -> tuple[str, ...]:
    """The features that the user has called essential, or else those that Casekin proposes."""
    chosen = cases.schema.essential
    if chosen is None:
        return proposed_columns(cases)
    return tuple(column.name for column in cases.schema.features if column.name in chosen)


def proposed_columns(cases: CaseBase) -> tuple[str, ...]:
    """One column each for age, sex and the main diagnosis, as far as the cases have them."""
    schema = cases.schema
    columns = [c for c in schema.features if not c.encoded and c.view not in schema.wide_views]
    columns.sort(key=lambda column: (len(column.name), column.name))
    ages = [c for c in columns if any(map(is_age, _names(c)))]
    sexes = [c for c in columns if _is_called(c, _SEX)] + list(filter(_holds_sexes, columns))
    categories = [c for c in columns if c.kind == "category" or c.coding]
    diagnoses = [c for pattern in _DIAGNOSES for c in categories if _is_called(c, pattern)]
    diagnoses += [c for c in columns if c.coding and c.coding.ranked and "icd" in c.coding.system]
    return tuple(dict.fromkeys(found[0].name for found in (ages, sexes, diagnoses) if found))


def least_weights(cases: CaseBase, encoding: Encoding, codes: Codes) -> Floats:
    """The weight that each feature has before any is learned. The outcome plays no part.

    The views share the floor by the roots of their numbers of features. How often and when
    something was charted gets none of it.
    """
    least = np.zeros(len(encoding.names))
    habits = np.isin(encoding.names, list(charting_habits(cases.schema)))
    shares = np.ones(len(least))  # a set of codes is one feature
    for name, vocabulary in encoding.vocabularies.items():
        shares[encoding.wholes[name]] /= vocabulary.width
    views = [
        own if habits[own].all() else own[~habits[own]] for own in encoding.view_features.values()
    ]
    sizes = np.sqrt([shares[own].sum() for own in views])
    for own, size in zip(views, sizes, strict=True):
        least[own] = FLOOR * size / sizes.sum() * shares[own] / shares[own].sum()
    names = np.array(encoding.names, dtype=object)
    for name in essential_columns(cases):
        features = np.flatnonzero(names == name)
        if name in encoding.vocabularies:
            least[features] = _set_weight(encoding.vocabularies[name]) / len(features)
        elif len(features) == 1 and encoding.categorical[features[0]]:
            least[features] = _category_weight(codes[:, features[0]], encoding.ordered[features[0]])
        elif len(features):
            least[features] = _ESSENTIAL_NUMBER / len(features)
    return least


def _category_weight(levels: Floats, ordered: bool) -> float:
    """The fewer cases share a level, the more a match must count to be found among the closest."""
    if ordered:
        return _ESSENTIAL_NUMBER
    return _by_entropy(np.unique(levels[~np.isnan(levels)], return_counts=True)[1])


def _set_weight(vocabulary: Vocabulary) -> float:
    return _by_entropy(vocabulary.counts[vocabulary.counts > 0])


def _by_entropy(counts: Ints) -> float:
    shares = counts / max(counts.sum(), 1)
    return _ESSENTIAL_CATEGORY * float(np.sqrt(max(float(-shares @ np.log2(shares)), 1.0)))


def _names(column: Column) -> list[str]:
    names = (column.name.rpartition(":")[2], column.label)
    return [re.sub(r"[\W_]+", " ", name).strip().casefold() for name in names]


def _is_called(column: Column, pattern: str) -> bool:
    return any(re.fullmatch(pattern, name) for name in _names(column))


def _holds_sexes(column: Column) -> bool:
    levels = {level.casefold() for level in column.categories}
    return len(levels) == 2 and levels <= _SEXES
