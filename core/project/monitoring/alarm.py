"""Whether the level of the estimates is off by more than chance, though it is looked at often."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from scipy.special import betainc

from casekin.evaluation.level import Level

FEWEST = 20
_SHORTEST_RUN = 50
_TRIES = 25  # 99.8% limits, as on a funnel plot of hospitals
_FOR_SKEW = 4


@dataclass(frozen=True)
class Alarm:
    latest: int
    """How many of the latest patients it is about."""
    level: Level
    way: int
    """1 if the estimates ran too high, and -1 if too low."""
    strength: float


def alarm_in(
    level_of_latest: Callable[[int], Level | None], count: int, cohort: int, figures: int = 1
) -> Alarm | None:
    """Looks at the latest 50, 100, 200... of ``count`` patients, and at all of them.

    The estimates came from a ``cohort`` whose own level was partly chance, and ``figures`` of
    them are watched side by side.
    """
    sizes = [_SHORTEST_RUN * 2**step for step in range(count.bit_length())]
    sizes = [size for size in sizes if 1.25 * size <= count] + [count] * (count >= FEWEST)
    runs = [(size, level) for size in sizes if (level := level_of_latest(size)) is not None]
    alarms = []
    for place, (size, level) in enumerate(runs):
        if level.worth < FEWEST / 2:
            continue
        doubted = replace(level, worth=1 / (1 / level.worth + 1 / cohort))
        tries = _TRIES * figures
        if level.spread is not None:  # a run that lacks the rare long stay is low, and narrow too
            tries *= _FOR_SKEW
            doubted = replace(doubted, spread=max(level.spread, runs[-1][1].spread or 0.0))
        way = doubted.off(tries)
        if not way or _chance_of(doubted) > 0.025 / tries:
            continue
        if not any(_is_mended(level, later) for _, later in runs[:place]):
            low, high = doubted.interval()
            strength = abs(level.observed - level.expected) / max(high - low, 1e-12)
            alarms.append(Alarm(size, level, way, strength))
    return max(alarms, key=lambda alarm: alarm.strength, default=None)


def _chance_of(level: Level) -> float:
    """The binomial's exact tail, as the usual interval is too narrow where few are expected."""
    if level.spread is not None:
        return 0.0
    seen, expected = level.observed, level.expected
    if seen < expected:
        seen, expected = 1 - seen, 1 - expected
    return float(betainc(seen * level.worth, (1 - seen) * level.worth + 1, expected))


def _is_mended(run: Level, later: Level) -> bool:
    """Whether the later part of a run is back at the expected level, and clearly so."""
    low, high = later.interval()
    if run.ratio is None:
        unmended = later.expected + run.observed - run.expected
    else:
        unmended = min(later.expected * run.ratio[0], 1.0)
    margin = (high - low) / 4
    return low <= later.expected <= high and not low - margin <= unmended <= high + margin
