"""What comparisons for different patients have in common, kept between them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from casekin.cases.named_outcomes import cases_by_outcome
from casekin.evidence.treatments.comparing import TreatmentStudy
from casekin.evidence.treatments.models import fit_models
from casekin.evidence.treatments.peers import Practice
from casekin.retrieval.matcher import Matcher

if TYPE_CHECKING:
    from collections.abc import Callable

_KEPT = 64


@dataclass(frozen=True, eq=False)
class Studies:
    practice: Practice

    @classmethod
    def fitted_on(cls, matcher: Matcher) -> "Studies":
        """The models read the cases' values, so they are the same under any distance."""
        return cls(Practice(matcher, fit_models(matcher)))

    @cached_property
    def of(self) -> "Callable[[str, float, int], TreatmentStudy]":
        """By an outcome's name, the horizon and the patient's fold."""
        practice, views = self.practice, cases_by_outcome(self.practice.matcher.cases)
        models = dict(zip(views, practice.models.outcomes, strict=True))

        def study(name: str, horizon: float, fold: int) -> TreatmentStudy:
            return TreatmentStudy(practice, views[name], models[name], horizon, fold)

        return lru_cache(_KEPT)(study)

    def __reduce__(self) -> tuple[object, ...]:
        """What has been worked out stays behind."""
        return Studies, (Practice(self.practice.matcher, self.practice.models),)
