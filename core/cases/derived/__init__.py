"""Columns made from other columns, one module to a derivation.

They are all imported here, as a project can be opened only once its stored classes are known.
"""

from casekin.cases.derived.base import Derivation
from casekin.cases.derived.between import TimeBetween
from casekin.cases.derived.encoded import Encoded
from casekin.cases.derived.first_filled import FirstFilled
from casekin.cases.derived.gathered import Gathered
from casekin.cases.derived.items import HasItem
from casekin.cases.derived.pressure import Pressure
from casekin.cases.derived.recorded import Recorded
from casekin.cases.derived.recorded_codes import RecordedCodes

__all__ = [
    "Derivation",
    "Encoded",
    "FirstFilled",
    "Gathered",
    "HasItem",
    "Pressure",
    "Recorded",
    "RecordedCodes",
    "TimeBetween",
]
