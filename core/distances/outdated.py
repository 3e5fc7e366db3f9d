"""Models of methods since corrected. A project that holds one opens, and learns it again."""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from casekin.arrays import Bools, Floats, Ints
from casekin.distances.base import Model
from casekin.distances.forests import PlainLeaves
from casekin.distances.risk import Risk
from casekin.errors import CasekinError
from casekin.storable import storable


@storable("resemblance")
@dataclass(frozen=True, eq=False)
class FirstResemblance:
    features: Ints
    categorical: Bools
    used: Bools
    curves: Floats


@storable("blend")
@dataclass(frozen=True, eq=False)
class FirstBlend(Model):
    """It skipped blanks and scaled numbers by their range."""

    outdated: ClassVar[bool] = True

    leaves: PlainLeaves
    resemblance: FirstResemblance
    risk: Risk
    folds: Ints
    weights: Floats

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise CasekinError("This distance was learned by an earlier version. Learn it again.")

    place = distances = relevance = _refuse
