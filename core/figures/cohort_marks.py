"""How groups and cases are named and coloured in every picture of the cohort."""

from typing import Any

import numpy as np

from casekin.arrays import Ints
from casekin.cases.wording import outcome_words
from casekin.cohort.grouping import Grouping
from casekin.figures import palette
from casekin.figures.colouring import Colouring, Look, labelled
from casekin.figures.text import escape, shorten

_COLOURS = (2, 4, 7, 6, 5, 3, 0, 1)  # those that mean an outcome come last
_MOST_COLOURS = 13


def group_id(number: int | str) -> str:
    """Stands for a whole group or subgroup where the linked views expect a case's id."""
    return f"\x1fgroup {number}"


def group_look(number: int) -> Look:
    turn, step = divmod(number - 1, len(_COLOURS))
    place = turn * len(_COLOURS) + _COLOURS[step]
    return Look(f"Group {number}", palette.category_colour(place), palette.category_symbol(place))


def by_group(grouping: Grouping) -> Colouring:
    looks = (*map(group_look, grouping.numbers), Look("No group", palette.BLANK, "hexagon"))
    return Colouring("", looks, grouping.labels.astype(np.int64) - 1)


def few_colours(colours: Colouring) -> Colouring:
    """With more values than can be told apart, the rarer ones share one colour."""
    if len(colours.groups) <= _MOST_COLOURS:
        return colours
    counts = np.bincount(colours.places[colours.places >= 0], minlength=len(colours.groups) - 1)
    common = np.argsort(-counts, kind="stable")[: len(palette.CATEGORIES) - 1]
    renumbered = np.append(np.full(len(counts), len(common)), -1)
    renumbered[common] = np.arange(len(common))
    labels = [*(colours.groups[place].label for place in common), "All other values"]
    return labelled(colours.title, labels, renumbered[colours.places])


def fixed_legend(title: str) -> dict[str, Any]:
    """Under the figure. A click on it hides nothing."""
    heading = {"text": escape(shorten(title, 36)), "side": "top"}
    still = {"itemclick": False, "itemdoubleclick": False}
    return {"title": heading, "y": 0, "yanchor": "top", **still}


def case_labels(grouping: Grouping, rows: Ints, colours: Colouring) -> list[str]:
    """What pointing at each case shows."""
    cases = grouping.space.matcher.cases
    labels = []
    for row, outcome in zip(rows, outcome_words(cases, rows), strict=True):
        lines = [f"<b>{escape(cases.ids[row])}</b>, group {grouping.labels[row]}"]
        colour = colours.of(row).label
        if outcome:
            lines.append(f"Outcome: {escape(outcome)}")
        if colours.title and colour != outcome:
            lines.append(escape(f"{colours.title}: {colour}"))
        labels.append("<br>".join(lines))
    return labels
