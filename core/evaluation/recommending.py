"""Which distance to use, by the cases that each one showed. The estimates play no part.

An estimate is mostly a regression, and stays good even among cases drawn at random.
"""

from collections.abc import Sequence

import numpy as np

from casekin.cases.outcomes import OutcomeKind
from casekin.distances.registry import DISTANCES, default_distance
from casekin.evaluation.shown import RANDOM, Shown
from casekin.evidence.lists.quality import Quality
from casekin.evidence.scores.skill import Score

_SLIGHT = 0.05  # a smaller gain in likeness is not worth a change of distance


def is_for_care(shown: Shown, name: str) -> bool:
    """Not if it comes with a caution, or if its lists mislead on these cases."""
    return not (DISTANCES[name].caution or shown.for_care(name).misleads)


def recommend(shown: Shown, names: Sequence[str], kind: OutcomeKind) -> str | None:
    """The most alike lists among those that foretell about as well as any.

    The default distance stays unless another is clearly and notably more alike. None if no
    distance is for care, beats guessing, and shows cases that are more alike than strangers.
    """
    strangers = _alike(shown.quality[RANDOM])
    fit: dict[str, tuple[Score, Score]] = {}
    for name in names:
        quality = shown.quality[name]
        alike = _alike(quality)
        if not (is_for_care(shown, name) and quality.foretells(len(names)) and quality.score):
            continue
        if alike and strangers and alike.lead_over(strangers) > 0:
            fit[name] = quality.score, alike
    if not fit:
        return None
    best = max((score for score, _ in fit.values()), key=lambda score: score.value)
    level = {n: a for n, (score, a) in fit.items() if best.lead_over(score, tries=len(fit)) <= 0}
    leader, usual = max(level, key=lambda name: level[name].value), default_distance(kind)
    if usual not in level:
        return leader
    clear = level[leader].lead_over(level[usual], tries=len(fit)) > 0
    return leader if clear and level[leader].value - level[usual].value > _SLIGHT else usual


def _alike(quality: Quality) -> Score | None:
    """The mean of the likeness in the strongest features and in the essential ones."""
    both = [np.append(s.value, s.draws) for s in (quality.likeness, quality.essential) if s]
    return Score.of(np.mean(both, axis=0)) if both else None
