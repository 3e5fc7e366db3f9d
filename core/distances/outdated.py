"""What stands for a stored model whose method has been replaced, until it is learned again."""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from casekin.distances.base import Model
from casekin.errors import CasekinError
from casekin.storable import storable


@storable("outdated")
@dataclass(frozen=True, eq=False)
class OutdatedModel(Model):
    outdated: ClassVar[bool] = True

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise CasekinError("This distance was learned by an earlier version. Learn it again.")

    place = distances = relevance = _refuse
