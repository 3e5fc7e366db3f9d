"""All the diagnoses, drugs or procedures in a patient's records, as one set."""

from dataclasses import dataclass

from casekin.cases.derived.course import FromRecords
from casekin.storable import storable


@storable("recorded-codes")
@dataclass(frozen=True)
class RecordedCodes(FromRecords):
    view: str
    without: tuple[str, ...] = ()
    """The measures that were set aside, by their columns' names."""

    @property
    def description(self) -> str:
        return f"every {self.view or 'code'} that was recorded up to the index time"
