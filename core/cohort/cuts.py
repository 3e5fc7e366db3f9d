"""The ways of cutting a few cases in two by one of the patient's features."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from casekin.arrays import Floats, Ints
from casekin.cases.display import show
from casekin.evidence.explain.case_lines import bare_title, value_words, with_unit
from casekin.preparation.vocabulary import CODE, FAMILY, bags_of
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries

_QUANTILES = (0.2, 0.35, 0.5, 0.65, 0.8)
_WIDE = 500  # with more features than this, each is cut at its median alone


@dataclass(frozen=True, eq=False)
class Cuts:
    matcher: Matcher
    features: Ints
    codes: Floats
    """Where each feature is cut, or the category that is set against the others."""
    sides: Floats
    """The patient and then the cases, by cuts: 1 above or in the category, else 0; NaN if blank."""
    values: Floats
    """The patient and the cases, by features."""
    findings: tuple[str, ...]
    """For a cut by a set of codes, the name of the code or family; else empty."""

    @classmethod
    def among(cls, matcher: Matcher, query: Queries, rows: Ints, fewest: int) -> "Cuts":
        """All that leave ``fewest`` cases on both sides. Outcomes and weights play no part."""
        encoding = matcher.encoding
        codes = np.concatenate([query.codes, matcher.codes[rows]])
        usable = np.flatnonzero(encoding.plain & ~matcher.charting & ~np.isnan(codes[0]))
        quantiles = _QUANTILES if len(usable) <= _WIDE else (0.5,)
        found = [
            (f, at) for f in usable.tolist() for at in _places(matcher, f, codes[1:, f], quantiles)
        ]
        features = np.array([feature for feature, _ in found], dtype=np.int64)
        places, values = np.array([at for _, at in found]), codes[:, features]
        nominal = (encoding.categorical & ~encoding.ordered)[features]
        sides = np.where(nominal, values == places, values > places + 1e-9)
        sides = np.where(np.isnan(values), np.nan, sides)
        findings = [""] * len(features)
        for name in encoding.vocabularies:
            own = encoding.wholes[name][0]
            if not np.isnan(codes[0, own]):
                titles, has = _by_code(
                    matcher, name, [query.sets[name][0], *matcher.sets[name][rows]]
                )
                sides = np.hstack([sides, np.where(np.isnan(codes[:, [own]]), np.nan, has)])
                features, findings = np.append(features, [own] * len(titles)), findings + titles
        places = np.pad(places, (0, len(features) - len(places)))
        kept = np.minimum((sides[1:] == 0).sum(axis=0), (sides[1:] == 1).sum(axis=0)) >= fewest
        named = tuple(compress(findings, kept))
        return cls(
            matcher, features[kept].astype(np.int64), places[kept], sides[:, kept], codes, named
        )

    def __len__(self) -> int:
        return self.sides.shape[1]

    @property
    def scales(self) -> Ints:
        """A number that the cuts of one feature share, unless its categories have no order."""
        encoding = self.matcher.encoding
        nominal = (encoding.categorical & ~encoding.ordered | ~encoding.plain)[self.features]
        return np.cumsum(nominal | (np.diff(self.features, prepend=-1) != 0))

    def names(self, cut: int) -> tuple[str, str, str]:
        """Of the sides 0 and 1, and of the blanks."""
        encoding, feature = self.matcher.encoding, int(self.features[cut])
        column = self.matcher.cases.schema.by_name[encoding.names[feature]]
        if finding := self.findings[cut]:
            if not any(map(str.islower, finding)):  # a bare code
                finding = f"{bare_title(column)} {finding}"
            return (
                f"no record of {finding}",
                f"with {finding}",
                f"{bare_title(column)} not recorded",
            )
        title, value = bare_title(column), encoding.decode(feature, self.codes[cut])
        text, blank = with_unit(column, show(column, value)), f"{title} not recorded"
        levels = encoding.levels.get(column.name, ())
        if len(levels) == 2:
            return value_words(column, levels[0]), value_words(column, levels[1]), blank
        if levels and not column.ordered:
            return f"{title} other than {text}", f"{title} {text}", blank
        names = [f"{title} up to {text}", f"{title} above {text}"]
        for side in (0, 1):
            if len(own := np.unique(self.values[self.sides[:, cut] == side, feature])) == 1:
                names[side] = value_words(column, encoding.decode(feature, own[0]))
        return names[0], names[1], blank

    def agreement(self, side: Floats) -> Floats:
        """For each cut, the least share of the cases on either given ``side`` that it puts there.

        It is negative for a cut that has the sides the other way round.
        """
        hits = [[(self.sides[1:][side == a] == b).mean(axis=0) for b in (0, 1)] for a in (0, 1)]
        same, swapped = np.minimum(hits[0][0], hits[1][1]), np.minimum(hits[0][1], hits[1][0])
        return np.where(same >= swapped, same, -swapped)


def _by_code(matcher: Matcher, name: str, texts: list[str]) -> tuple[list[str], Floats]:
    """Each code or family in these sets, the rarest in the cohort first, and which sets have it."""
    vocabulary = matcher.encoding.vocabularies[name]
    coding = vocabulary.coding
    terms, bags = bags_of(coding, texts)
    kind = FAMILY if coding.hierarchy else CODE  # the one that holds a code with all below it
    chosen = [place for place, term in enumerate(terms) if term[0] == kind]
    chosen.sort(key=lambda place: (vocabulary.count_of(terms[place]), terms[place]))
    typed = {code: text for one in texts for code, text in coding.spellings(one).items()}
    return [coding.title(terms[place][1:], typed) for place in chosen], bags.toarray()[:, chosen]


def _places(
    matcher: Matcher, feature: int, codes: Floats, quantiles: tuple[float, ...]
) -> Iterator[float]:
    """A number is cut at a round value, so that its name is exact."""
    encoding, known = matcher.encoding, np.sort(codes[~np.isnan(codes)])
    if not len(known) or known[0] == known[-1]:
        return
    if encoding.categorical[feature]:
        two = len(encoding.levels[encoding.names[feature]]) == 2
        yield from [float(not encoding.ordered[feature])] if two else np.unique(known)
        return
    low, span = encoding.low[feature], encoding.high[feature] - encoding.low[feature]
    places = known[(np.array(quantiles) * (len(known) - 1)).astype(int)]
    if encoding.names[feature] not in encoding.dates and span > 0:
        places = (np.array([float(f"{low + at * span:.3g}") for at in places]) - low) / span
    yield from np.unique(places)
