"""The whole answer for each patient of a batch, in plain values: neighbours, estimate and doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.evidence.calibration import Calibration
from casekin.evidence.filters import Rule, allowed_by
from casekin.evidence.summary import summarise_many
from casekin.progress import Progress, part, silent
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.neighbourhood import Neighbourhood
from casekin.retrieval.queries import Queries
from casekin.threads import blocks

_BLOCK = 2000


@dataclass(frozen=True)
class Answer:
    document: dict[str, Any]
    """One entry of ``queries`` in the JSON of ``casekin retrieve``."""
    summary: list[str]


def answer(
    matcher: Matcher,
    queries: Queries,
    *,
    calibration: Calibration,
    k: int,
    rules: Sequence[Rule] = (),
    horizon: float | None = None,
    competing: tuple[str, ...] = (),
    progress: Progress = silent,
) -> list[Answer]:
    answers = []
    # Must-match rules allow other cases for each patient, so they go one at a time.
    for block in blocks(len(queries), 1 if rules else _BLOCK):
        some = queries.take(np.arange(block.start, block.stop))
        allowed = allowed_by(matcher, some, rules)
        summaries = summarise_many(
            matcher,
            calibration,
            some,
            allowed=allowed,
            horizon=horizon,
            competing=competing,
            progress=part(progress, block.start / len(queries), block.stop / len(queries)),
        )
        found = matcher.search(some, k, allowed=allowed)
        for codes, near, summary in zip(some.codes, found, summaries, strict=True):
            shared = (~np.isnan(matcher.codes[near.rows] + codes)).sum(axis=1).tolist()
            neighbours = zip(near.ids, near.distances.tolist(), near.rows, shared, strict=True)
            document = {
                "id": near.query_id,
                "neighbours": [
                    {
                        "id": case_id,
                        "distance": distance,
                        "outcome": _outcome(matcher.cases, row),
                        "compared_on": count,
                    }
                    for case_id, distance, row, count in neighbours
                ],
                **summary.to_json(),
                "warnings": [*near.warnings, *_shortfall(near, k), *matcher.notes],
            }
            answers.append(Answer(document, summary.lines()))
    return answers


def _outcome(cases: CaseBase, row: int) -> Any:
    target = cases.target
    value = float(target.values[row])
    if np.isnan(value):
        return None
    if target.kind == "time":
        return {"time": value, "event": bool(target.events[row])}
    return target.classes[int(value)] if target.kind == "class" else value


def _shortfall(near: Neighbourhood, k: int) -> list[str]:
    if len(near) == k:
        return []
    return [f"Only {len(near)} of the {k} cases asked for can be listed: no other case matches."]
