"""Ids that are written differently, and may be the same."""

import re
from collections.abc import Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc

_PART = re.compile(r"[^\W\d_]+|[1-9]\d*|0(?!\d)")


def loose_id(text: str) -> str:
    """The same for ids that differ only in case, spacing, punctuation or leading zeros."""
    return " ".join(_PART.findall(text.casefold().removesuffix(".0")))


def alike_ids(ids: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For those of ``ids`` that are not ``known``, the one known id that is written like it."""
    every = set(ids)
    if not (strangers := every.difference(known)):
        return {}
    # Only ids with the same digits can be alike, which spares nearly all of a large cohort's.
    own, stored = (pa.array(list(some), pa.large_string()) for some in (strangers, known))
    digits = (pc.replace_substring_regex(some, "[^1-9]+", "") for some in (stored, own))
    possible = set(stored.filter(pc.is_in(*digits)).to_pylist())
    ours, theirs = _by_loose_id(strangers), _by_loose_id(possible - every)
    pairs = ((found, theirs.get(loose, ())) for loose, found in sorted(ours.items()))
    return {one[0]: other[0] for one, other in pairs if len(one) == len(other) == 1}


def _by_loose_id(ids: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in ids:
        found.setdefault(loose_id(text), []).append(text)
    return found
