"""Erased patients in an added file: they are skipped, unless the user restores them by name."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.notices import Notice
from casekin.project.erased import Erased
from casekin.sources.records.leaving import forgetting, rejoined
from casekin.tables.text import counted, quoted

_NAMED = 10


@dataclass(frozen=True, eq=False)
class Screened:
    further: CaseBase
    """The rows that may go in."""
    erased: Erased
    """Without those who are restored."""
    skipped: tuple[str, ...] = ()
    restored: tuple[str, ...] = ()
    """Both by their ids or, if the file has none, by their number among its rows."""

    @property
    def warnings(self) -> list[Notice]:
        what = "" if self.further.has_ids else "the file's case number "
        return [
            Notice(
                "erased-patient",
                f"{done} {counted(len(ids), 'row')} of a patient who was erased from this project: "
                f"{what}{quoted(list(ids), _NAMED)}.",
            )
            for done, ids in (("Skipped", self.skipped), ("Restoring", self.restored))
            if ids
        ]


def screened(
    cases: CaseBase, further: CaseBase, erased: Erased, restore: Collection[str] = ()
) -> Screened:
    """``restore`` has case ids or values of the patient column. Each brings a whole patient."""
    gone = erased.among(further, cases)
    back = np.zeros(len(further), dtype=bool)
    column = further.schema.with_role("patient")
    for name in restore:
        named = further.ids == name
        if column:
            named |= (further.frame[column].astype("str") == name).to_numpy()
        if not (named & gone).any():
            raise CasekinError(
                f'{further.name} has no erased patient "{name}" to restore. '
                "Give the id as the file has it."
            )
        back |= gone & np.isin(further.patients, further.patients[named & gone])
    if back.any():
        erased = erased.restoring(further.take(np.flatnonzero(back)), cases)
    skipped = gone & ~back
    if further.left_out and erased.digests:
        whole = rejoined(further)
        further = forgetting(further, whole.ids[erased.among(whole, cases)])
        further = _without_new_levels(further, cases)
    ids = tuple(further.ids[skipped]), tuple(further.ids[back])
    if skipped.any():
        further = _without_new_levels(further.take(np.flatnonzero(~skipped)), cases)
    return Screened(further, erased, *ids)


def _without_new_levels(further: CaseBase, cases: CaseBase) -> CaseBase:
    """A category that only a skipped row had, such as a rare diagnosis, must not go in either."""
    frame, columns = further.frame.copy(deep=False), []
    for column in further.schema.columns:
        if column.kind == "category":
            wanted = {*cases.schema.by_name[column.name].categories, *frame[column.name].dropna()}
            levels = [one for one in frame[column.name].cat.categories if one in wanted]
            frame[column.name] = frame[column.name].cat.set_categories(levels)
            column = replace(column, categories=tuple(levels))
        columns.append(column)
    return replace(further, frame=frame, schema=replace(further.schema, columns=tuple(columns)))
