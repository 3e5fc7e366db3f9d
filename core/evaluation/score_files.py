"""Reads the scores of several cohorts, as ``casekin evaluate --json`` saves them."""

import json
from collections.abc import Sequence

import pandas as pd

from casekin.errors import CasekinError
from casekin.evaluation.metrics import METRICS
from casekin.evaluation.ranking import Ranking, rank_methods

_USUAL = ("accuracy", "c_index", "r2")


def rank_files(files: Sequence[tuple[str, bytes]], metric: str | None = None) -> Ranking:
    """Each file is a name and its content. The default is each outcome's usual score."""
    ranked = [name for name, known in METRICS.items() if known.better]
    if metric is not None and metric not in ranked:
        raise CasekinError(f'Methods cannot be ranked by "{metric}". Use {", ".join(ranked)}.')
    if len({content for _, content in files}) < len(files):
        raise CasekinError("Two of the files hold the same scores. Give each cohort once.")
    scores = pd.DataFrame([_scores(name, content, metric) for name, content in files])
    return rank_methods(scores, METRICS[metric].better if metric else 1)


def _scores(name: str, content: bytes, metric: str | None) -> dict[str, float]:
    try:
        rows = json.loads(content)["results"]
        metric = metric or next((usual for usual in _USUAL if usual in rows[0]), _USUAL[0])
        scores = {str(row["distance"]): float(row[metric]) for row in rows if metric in row}
    except (ValueError, LookupError, TypeError):
        raise CasekinError(
            f"{name} holds no scores. Save them with casekin evaluate --json, "
            "or download them from the Validate page."
        ) from None
    if not scores:
        raise CasekinError(f'{name} has no "{metric}". Rank by a score that every cohort has.')
    return scores
