"""What a patient's scan says of itself: that it is a stored case's, like none, or only a box."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from casekin.arrays import Codes
from casekin.cases.attachments import taken
from casekin.cases.casebase import CaseBase
from casekin.notices import Notice
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.queries import Queries
from casekin.sources.encoded.previews import preview_in, same_scan

_ALIEN = 3  # measures that lie beyond the stored scans' by more than their whole range


def with_scans_recognised(matcher: Matcher, queries: Queries) -> Queries:
    """A patient who comes with a stored case's very scan is that case, whatever else was changed.

    A picture that several stored patients have, such as a placeholder, names nobody.
    """
    cases = matcher.cases
    if not any(view.is_scan for view in cases.schema.encoded):
        return queries
    rows, warnings = queries.rows.copy(), list(queries.warnings)
    if len(queries) == 1:  # a box is dragged on one patient's scan
        warnings[0] += tuple(_boxes(cases, queries))
    for query in np.flatnonzero(rows < 0):
        warnings[query] += tuple(_alien(matcher, queries.codes[query]))
        same = same_scan(cases.attachments, taken(queries.attachments, np.array([query])))
        if len(np.unique(cases.patients[same])) == 1:
            rows[query] = same[0]
            text = (
                f'This is the scan of the stored case "{cases.ids[same[0]]}". That case is left '
                "out, and the answer comes from a model that never saw it."
            )
            others = (notice for notice in warnings[query] if notice.code != "same-id")
            warnings[query] = (Notice("already-stored", text), *others)
    return replace(queries, rows=rows, warnings=tuple(warnings))


def _boxes(cases: CaseBase, query: Queries) -> Iterator[Notice]:
    for view in cases.schema.encoded:
        if preview_in(query.attachments, view.source).unboxed:
            others = "outlined regions" if view.mask else "whole scans"
            yield Notice(
                "dragged-box",
                f'In "{view.source}", the oval in the box is compared with the stored cases\' '
                f"{others}. That finds look-alikes but misjudges the risk, so there is no "
                f"estimate. For one, {'give a mask' if view.mask else 'remove the box'}.",
                grade="open",
                columns=(view.source,),
            )


def _alien(matcher: Matcher, codes: Codes) -> Iterator[Notice]:
    encoding = matcher.encoding
    beyond = (np.abs(codes - 0.5) > 1.5) & encoding.named & (encoding.high > encoding.low)
    for source, features in encoding.wholes.items():
        if (count := beyond[features].sum()) >= _ALIEN:
            yield Notice(
                "unlike-scan",
                f'In "{source}", {count} measures lie far outside those of all stored scans. Check '
                "that it is the same kind of scan, saved with the same scale of greys.",
            )
