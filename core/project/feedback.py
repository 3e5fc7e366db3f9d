"""What clinicians have said about which cases are alike."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from casekin.cases.casebase import CaseBase
from casekin.errors import CasekinError
from casekin.reading.queries import Patient
from casekin.storable import storable
from casekin.tables.reading import Sources, read_tables
from casekin.tables.table import Layout
from casekin.tables.text import as_text, fold_name

storable("patient")(Patient)

MOST_MARKS = 5_000
Relation = Literal["alike", "not alike", "closer"]
_ALIKE: dict[str, Relation] = {
    **dict.fromkeys(("yes", "y", "1", "true", "alike"), "alike"),
    **dict.fromkeys(("no", "n", "0", "false", "not alike"), "not alike"),
}
_PAIRS, _TRIPLETS = ("case", "other", "alike"), ("case", "closer", "farther")


@storable("mark")
@dataclass(frozen=True)
class Mark:
    """``case`` is like ``patient``, is not, or is closer to them than ``farther`` is."""

    relation: Relation
    patient: Patient | str
    case: str
    farther: str | None = None

    def __str__(self) -> str:
        relation = f"closer than {self.farther}" if self.farther else self.relation
        return f"{self.case} is {relation}"

    @property
    def stored_ids(self) -> list[str]:
        return [one for one in (self.patient, self.case, self.farther) if isinstance(one, str)]

    @property
    def subject(self) -> tuple[str, ...]:
        """The same for two marks on the same question."""
        own = [] if isinstance(self.patient, str) else [repr(sorted(self.patient.values.items()))]
        named = [*own, *self.stored_ids]
        return (named[0], *sorted(named[1:])) if self.farther else tuple(sorted(named))


@storable("feedback")
@dataclass(frozen=True)
class Feedback:
    kept: tuple[Mark, ...] = ()
    """The marks that the steering was last learned from."""
    pending: tuple[Mark, ...] = ()
    emphasis: dict[str, float] = field(default_factory=dict)
    """By feature, the factor by which it was turned up or down."""

    @property
    def marks(self) -> tuple[Mark, ...]:
        """A later mark on the same question takes the place of an earlier one."""
        return tuple({mark.subject: mark for mark in (*self.kept, *self.pending)}.values())

    def marking(self, marks: tuple[Mark, ...]) -> "Feedback":
        pending = {mark.subject: mark for mark in (*self.pending, *marks)}
        feedback = replace(self, pending=tuple(pending.values()))
        if len(feedback.marks) > MOST_MARKS:
            raise CasekinError(f"A project takes at most {MOST_MARKS:,} marks. Import fewer.")
        return feedback

    def without(self, marks: tuple[Mark, ...]) -> "Feedback":
        subjects = {mark.subject for mark in marks}
        return self.only(lambda mark: mark.subject not in subjects)

    def only(self, wanted: Callable[[Mark], bool]) -> "Feedback":
        kept, pending = (tuple(filter(wanted, marks)) for marks in (self.kept, self.pending))
        return replace(self, kept=kept, pending=pending)


def read_marks(cases: CaseBase, source: Sources) -> tuple[Mark, ...]:
    """From the columns ``case, other, alike`` or ``case, closer, farther``."""
    marks = []
    known = set(cases.ids)
    for table in read_tables(source, Layout(expected=frozenset(_PAIRS + _TRIPLETS))):
        columns = {fold_name(name): cells for name, cells in table.columns.items()}
        names = next((own for own in (_TRIPLETS, _PAIRS) if set(own) <= columns.keys()), None)
        if names is None:
            raise CasekinError(
                f'{table.name} needs the columns "case", "closer" and "farther", or the columns '
                '"case", "other" and "alike" (yes or no). Name cases by their ids.'
            )
        if len(table) > MOST_MARKS:
            raise CasekinError(f"{table.name} has over {MOST_MARKS:,} rows. Import fewer.")
        cells = (map(as_text, columns[name].to_pylist()) for name in names)
        for row, first, second, third in zip(table.rows, *cells, strict=True):
            place = f"{table.name}, row {row}"
            if names == _TRIPLETS:
                mark = Mark("closer", first, second, third)
            elif third.casefold() in _ALIKE:
                mark = Mark(_ALIKE[third.casefold()], first, second)
            else:
                raise CasekinError(f'{place}: "alike" is "{third}". Write yes or no.')
            if lacking := [one for one in mark.stored_ids if one not in known]:
                raise CasekinError(f'{place}: there is no case "{lacking[0]}". Correct the id.')
            if len(set(mark.stored_ids)) < len(mark.stored_ids):
                raise CasekinError(f"{place} names the same case twice. Correct or remove it.")
            marks.append(mark)
    return tuple(marks)
