"""The public face of validation: ``casekin.evaluate``, and the document of ``--json``."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.distances.recipe import Merge
from casekin.errors import CasekinError
from casekin.evaluation.external import read_test_cases
from casekin.evaluation.plan import make_plan
from casekin.evaluation.validation import Validation, validate
from casekin.evaluation.verdict import verdict
from casekin.notices import Remedy


@dataclass(frozen=True, repr=False)
class Scores:
    """The same rows as ``casekin evaluate --json`` prints."""

    results: list[dict[str, Any]]
    """One for each name asked for, in order."""
    baselines: list[dict[str, Any]]
    verdict: str
    warnings: list[str]

    def to_frame(self) -> pd.DataFrame:
        """One row per result, with a column for ``distance`` and for each score."""
        flat = [{k: v for k, v in row.items() if not isinstance(v, dict)} for row in self.results]
        return pd.DataFrame(flat)

    def __repr__(self) -> str:
        return f"{self.verdict}\n{self.to_frame().round(3).to_string(index=False)}"


def evaluate(
    cases: CaseBase,
    distances: str | Iterable[str] | None = None,
    *,
    cv: str | None = None,
    test: pd.DataFrame | str | os.PathLike[str] | None = None,
    recode: Mapping[str, str] | Iterable[str] | None = None,
    preset: str | None = None,
    k: int | None = None,
    horizon: float | str | None = None,
    baselines: bool | None = None,
    trees: int | None = None,
    seed: int = 0,
    imputation: str | None = None,
    select: int | None = None,
    merge: Merge | None = None,
    scheduler: str | None = None,
) -> Scores:
    """Test distances or plain models on patients that they never saw. See docs/validation.md."""
    if not isinstance(cases, CaseBase):
        raise CasekinError(
            "evaluate needs cases. Read the file or data frame with read_cases first."
        )
    settings = {
        "trees": trees,
        "seed": seed,
        "imputation": imputation,
        "select": select,
        "merge": merge,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    plan = make_plan(
        cases,
        distances,
        settings=given,
        preset=preset,
        cv=cv,
        k=k,
        horizon=horizon,
        baselines=baselines,
    )
    other = read_test(cases, test, cv, recode)
    validation = validate(cases, plan, test=other, scheduler=scheduler)
    whole = document(validation, cases)
    return Scores(whole["results"], whole["baselines"], whole["verdict"], whole["warnings"])


def read_test(cases: CaseBase, source: Any, cv: str | None, recode: Any) -> CaseBase | None:
    if recode and source is None:
        raise CasekinError("Only the labels of a test file can be recoded.", Remedy("test"))
    if source is not None and cv is not None:
        raise CasekinError("Test either by folds or on a separate file, not both.", Remedy("cv"))
    return None if source is None else read_test_cases(cases, source, recode)


def document(validation: Validation, cases: CaseBase) -> dict[str, Any]:
    plan, truth, said = validation.plan, validation.truth, verdict(validation, cases)
    parts = {
        "views": [method.to_json() for method in validation.of_role("view")],
        "mcnemar": validation.mcnemar_tests(),
        "horizon": plan.horizon,
        "cv": plan.cv,
        "k": None if plan.second_stage else plan.counted,
    }
    return {
        "results": [method.to_json() for method in validation.of_role("result")],
        "baselines": [method.to_json() for method in validation.of_role("baseline", "guess")],
        "verdict": said.text,
        "tested": {"cases": truth.case_count, "patients": truth.patient_count},
        **{key: part for key, part in parts.items() if part},
        "warnings": [*cases.warnings, *plan.notes],
    }
