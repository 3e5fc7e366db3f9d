"""Two sets of codes side by side: what they share, what is related, and what only one has."""

from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass

from casekin.cases.codes.coding import NONE, RULED_OUT
from casekin.preparation.vocabulary import ABSENT, CODE, FAMILY, Vocabulary

_MOST_NAMED = 4
_BROAD = 0.1  # a family that a larger share of the cases has makes no relatives


@dataclass(frozen=True)
class Findings:
    """By their names where they have any, and each kind rarest first."""

    shared: tuple[str, ...]
    related: tuple[tuple[str, str], ...]
    """The patient's code, and the case's."""
    only_patient: tuple[str, ...]
    only_case: tuple[str, ...]
    ruled_out_in_both: tuple[str, ...]
    ruled_out_in_case: tuple[str, ...]
    """The patient has these."""
    ruled_out_in_patient: tuple[str, ...]
    main: tuple[str, str] | None = None
    """The patient's main code and the case's, where the first counts most."""

    @property
    def alike(self) -> str:
        same_main = self.main[:1] if self.main and self.main[0] == self.main[1] else ()
        return _said(
            ("the main one of both is", same_main),
            ("both have", [one for one in self.shared if one not in same_main]),
            ("related are", [f"{theirs} (patient {ours})" for ours, theirs in self.related]),
            ("ruled out in both were", self.ruled_out_in_both),
        )

    @property
    def unlike(self) -> str:
        main = self.main if self.main and self.main[0] != self.main[1] else None
        main = None if main in self.related else main
        return _said(
            ("the main one is", [f"{main[1]} (patient {main[0]})"] if main else ()),
            ("the patient has, and this case had ruled out,", self.ruled_out_in_case),
            ("this case has, and the patient had ruled out,", self.ruled_out_in_patient),
            ("only the patient has", [n for n in self.only_patient if n not in (main or ())]),
            ("only this case has", [n for n in self.only_case if n not in (main or ())]),
        )


def compare(vocabulary: Vocabulary, patient: str, case: str) -> Findings:
    coding = vocabulary.coding
    ours, theirs = coding.read(patient), coding.read(case)
    typed = ChainMap(vocabulary.spellings, coding.spellings(patient + RULED_OUT + case))

    def rarest(codes: Iterable[str], kind: str = CODE) -> list[str]:
        return sorted(codes, key=lambda code: (vocabulary.count_of(kind + code), code))

    def named(codes: Iterable[str], kind: str = CODE) -> tuple[str, ...]:
        return tuple(coding.title(code, typed) for code in rarest(codes, kind))

    we, they = set(ours.present), set(theirs.present)
    mine, other = we - they - set(theirs.absent), they - we - set(ours.absent)
    pairs = _relatives(vocabulary, rarest(mine), rarest(other))
    mains = ours.main, theirs.main
    return Findings(
        named(we & they),
        tuple((coding.title(a, typed), coding.title(b, typed)) for a, b in pairs),
        named(mine - {a for a, _ in pairs} - {NONE}),
        named(other - {b for _, b in pairs} - {NONE}),
        named(set(ours.absent) & set(theirs.absent), ABSENT),
        named(we & set(theirs.absent)),
        named(they & set(ours.absent)),
        (coding.title(mains[0], typed), coding.title(mains[1], typed)) if all(mains) else None,
    )


def titles(vocabulary: Vocabulary, text: str) -> list[str]:
    """What one set has: its main code, and then the rarest first."""
    coding = vocabulary.coding
    codes, typed = coding.read(text), ChainMap(vocabulary.spellings, coding.spellings(text))
    order = sorted(codes.present, key=lambda c: (c != codes.main, vocabulary.count_of(CODE + c), c))
    return [coding.title(code, typed) for code in order]


def in_brief(vocabulary: Vocabulary, patient: str, cases: Iterable[str]) -> list[str]:
    """For the patient and then each case, its main code or the rarest that is shared."""
    own = titles(vocabulary, patient)
    texts = [briefly(own, 1)]
    for case in cases:
        found, theirs = compare(vocabulary, patient, case), titles(vocabulary, case)
        if vocabulary.coding.ranked or not (own and theirs):
            texts.append(briefly(theirs, 1))
        else:
            rarest = found.shared or [f"≈ {related}" for _, related in found.related]
            texts.append(
                f"{len(found.shared)} of {len(own)}" + f": {briefly(rarest, 2)}" * bool(rarest)
            )
    return texts


def briefly(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    names = list(names)
    mark = "; " if any("," in name for name in names[:most]) else ", "
    return mark.join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def _relatives(vocabulary: Vocabulary, ours: list[str], theirs: list[str]) -> list[tuple[str, str]]:
    """Pairs under a narrow family, the narrowest first. A code is in one pair at most."""
    coding, found = vocabulary.coding, []
    kind = FAMILY if coding.hierarchy else CODE
    families = {code: set(coding.ancestors(code)) for code in (*ours, *theirs)}
    for own in ours if coding.nests else ():
        line = coding.lineage(own)
        for other in theirs:
            shared = families[own] & families[other] - {line[0]}
            if shared:
                count = min(vocabulary.count_of(kind + family) for family in shared)
                near = coding.system or set(line[-2:]) & set(coding.lineage(other)[-2:])
                if near or count <= _BROAD * vocabulary.cases:
                    found.append((count, own, other))
    pairs: dict[str, str] = {}
    for _, own, other in sorted(found):
        if own not in pairs and other not in pairs.values():
            pairs[own] = other
    return list(pairs.items())


def _said(*parts: tuple[str, Iterable[str]]) -> str:
    return "; ".join(f"{lead} {text}" for lead, names in parts if (text := briefly(names)))
