"""How much each view counts, in a cohort that is matched on courses over time."""

import math
from collections import defaultdict

from casekin.cases.derived.course import Course
from casekin.cases.schema import Schema


def view_weights(schema: Schema) -> dict[str, float]:
    """By the root of the number of measures, so that age and sex don't count as much as all labs.

    Empty where views count equally. A scan or a note counts as much as the largest other view.
    """
    timing = schema.timing
    if timing is None or (timing.standard == "FHIR" and not timing.has_index):
        return {}
    measures: dict[str, set[object]] = defaultdict(set)
    for column in schema.features:
        if not column.encoded and column.view not in schema.wide_views:
            course = column.derivation
            measures[column.view].add(course.measure if isinstance(course, Course) else column.name)
    sizes = {view: len(own) for view, own in measures.items()}
    largest = max(sizes.values(), default=1)
    return {view: math.sqrt(sizes.get(view, largest)) for view in schema.views}
