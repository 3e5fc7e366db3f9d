"""The cohort's three views and its table, each with a line on how to read it."""

from dataclasses import dataclass

import numpy as np

from casekin.arrays import Ints
from casekin.cases.display import show
from casekin.cases.wording import outcome_words
from casekin.cohort.drawing import Drawing, Links, group_links, neighbours_by_group
from casekin.cohort.grouping import Grouping
from casekin.cohort.trees import subgroups
from casekin.figures.cohort_graph import case_graph, group_graph
from casekin.figures.cohort_heatmap import cohort_heatmap
from casekin.figures.cohort_marks import few_colours, group_id
from casekin.figures.cohort_treemap import cohort_treemap
from casekin.figures.colouring import Colouring, colouring
from casekin.retrieval.queries import Queries
from casekin.ui.cohort.controls import LinkChoice
from casekin.ui.linked import CaseTable, Panel

MOST_DETAILED = 500
_TABLE_FEATURES = 6
_LINK_WORDS = {
    "relative": "Two cases are linked unless a third is closer to both",
    "nearest": "Arrows lead from each case to its {k} most similar",
    "threshold": "Cases are linked",
}


@dataclass(frozen=True, eq=False)
class CohortPicture:
    panels: list[Panel]
    table: CaseTable
    ids: list[str]
    """Whatever can be selected."""
    members: dict[str, list[str]]
    """The cases drawn of each group and subgroup."""
    of_groups: bool


def draw_cases(
    grouping: Grouping,
    drawing: Drawing,
    rows: Ints,
    links: Links,
    wanted: LinkChoice,
    colours: Colouring,
    horizon: float | None,
    query: Queries | None,
    keep: Ints,
) -> CohortPicture:
    """``drawing`` holds ``rows`` or a sample of them."""
    visitor = None if query is None else drawing.visitor(query)
    caption = _sample_words(drawing)
    caption += "Similar cases lie together; gaps are not to scale, and long links are faint. "
    caption += _LINK_WORDS[wanted.kind].format(k=wanted.k)
    caption += f" if their similarity is at least {wanted.least:.2f}. " if wanted.least else ". "
    if links.found > len(links.edges):
        caption += f"Only the strongest {len(links.edges):,} of {links.found:,} links are drawn. "
    if visitor is not None:
        caption += "Dotted lines lead from your patient to the closest cases drawn. "
    caption += "Click a case, or draw around several."
    graph = case_graph(grouping, drawing, links, colours, visitor)
    panel = Panel("Neighbourhood graph", graph, caption, wide=True)
    return _picture(panel, grouping, drawing, rows, colours, horizon, keep, of_groups=False)


def draw_groups(
    grouping: Grouping,
    drawing: Drawing,
    rows: Ints,
    colours: Colouring,
    horizon: float | None,
    query: Queries | None,
) -> CohortPicture:
    near = None if query is None else neighbours_by_group(grouping, query)
    patient_group = int(near.argmax()) + 1 if near is not None and near.any() else None
    caption = (
        f"A summary of {len(rows):,} cases. Area is the number of cases. A line "
        "is thicker where more of a sample's closest cases lie in the other group. "
        "Click a group to open it."
    )
    graph = group_graph(grouping, rows, group_links(grouping), patient_group)
    panel = Panel("Neighbourhood graph", graph, caption, wide=True)
    return _picture(panel, grouping, drawing, rows, colours, horizon, rows[:0], of_groups=True)


def _picture(
    graph: Panel,
    grouping: Grouping,
    drawing: Drawing,
    rows: Ints,
    colours: Colouring,
    horizon: float | None,
    keep: Ints,
    *,
    of_groups: bool,
) -> CohortPicture:
    cases = grouping.space.matcher.cases
    detailed = drawing.thinned(MOST_DETAILED, keep)
    parts = {} if of_groups else subgroups(grouping, detailed.rows)
    panels = [graph, _treemap(grouping, detailed, rows, colours, bool(parts))]
    if len(detailed.rows) > 1:
        panels.append(_heatmap(grouping, detailed, colours, horizon))
    members = {
        group_id(number): cases.ids[drawing.rows[grouping.labels[drawing.rows] == number]].tolist()
        for number in np.unique(grouping.labels[rows]).tolist()
    }
    members |= {group_id(name): cases.ids[part].tolist() for name, part in parts.items()}
    ids = [*members, *cases.ids[drawing.rows]]
    return CohortPicture(panels, _table(grouping, detailed, colours), ids, members, of_groups)


def _treemap(
    grouping: Grouping, detailed: Drawing, rows: Ints, colours: Colouring, divided: bool
) -> Panel:
    if len(detailed.rows) == len(rows) or not np.ptp(grouping.labels[rows]):
        figure = cohort_treemap(grouping, detailed.rows, colours, each_case=True)
        caption = f"{_sample_words(detailed)}One tile for each case, within its group. "
        caption += (
            "Click a subgroup's name to open it, and again to go back."
            if divided
            else "Open a group to see its subgroups."
        )
    else:
        figure = cohort_treemap(grouping, rows, colours, each_case=False)
        caption = "A summary: area is the number of cases. Open a group to see its cases."
    return Panel("Treemap", figure, caption, drill=divided)


def _heatmap(
    grouping: Grouping, detailed: Drawing, colours: Colouring, horizon: float | None
) -> Panel:
    cases = grouping.space.matcher.cases
    strips = [few_colours(colouring(cases, None, horizon))] if cases.schema.outcome else []
    if colours.title not in ("", *(strip.title for strip in strips)):
        strips.append(colours)
    figure = cohort_heatmap(grouping, detailed.rows, detailed.similarities, strips)
    caption = (
        f"{_sample_words(detailed)}Each row is a case against all others; darker is more alike."
    )
    return Panel("Similarity heatmap", figure, caption)


def _table(grouping: Grouping, drawing: Drawing, colours: Colouring) -> CaseTable:
    matcher = grouping.space.matcher
    cases = matcher.cases
    rows = drawing.rows[np.argsort(grouping.labels[drawing.rows], kind="stable")]
    ids = cases.ids[rows].tolist()
    columns = [("Case", ids), ("Group", [str(label) for label in grouping.labels[rows]])]
    if cases.schema.outcome:
        columns.append(("Outcome", outcome_words(cases, rows)))
    for feature in matcher.ranked_plain[:_TABLE_FEATURES]:
        column = cases.schema.by_name[matcher.encoding.names[feature]]
        columns.append(
            (column.title, [show(column, v) for v in cases.frame[column.name].take(rows)])
        )
    header, cells = zip(*columns, strict=True)
    swatches = [colours.of(row).colour for row in rows]
    return CaseTable(
        "Cases", header, list(zip(*cells, strict=True)), ids, swatches, _sample_words(drawing)
    )


def _sample_words(drawing: Drawing) -> str:
    drawn = len(drawing.rows)
    return f"A sample of {drawn:,} of {drawing.total:,} cases. " if drawn < drawing.total else ""
