"""The public face of retrieval in Python."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.cases.queries import read_patient, read_patients
from casekin.distances.recipe import Merge, Recipe
from casekin.distances.registry import default_distance
from casekin.errors import CasekinError
from casekin.evidence.calibration import Calibration
from casekin.project.files import open_learned, save_matcher
from casekin.retrieval.asking import ask, ask_many, refusing_blanks
from casekin.retrieval.matcher import Matcher, learn
from casekin.retrieval.neighbourhood import Neighbourhood


class Retriever:
    """Stored cases under a learned distance. Made by ``fit`` or ``open_project``."""

    def __init__(self, matcher: Matcher, calibration: Calibration | None = None) -> None:
        self._matcher = matcher
        self._calibration = calibration

    def __repr__(self) -> str:
        return f"<Retriever: {self._matcher.recipe.distance}, {len(self._matcher.cases)} cases>"

    def retrieve(self, patient: Mapping[str, Any] | pd.Series | str, k: int = 10) -> Neighbourhood:
        """The ``k`` cases most like a new patient's fields, or like the stored case with an id."""
        matcher = self._matcher
        if isinstance(patient, pd.Series):
            patient = patient.to_dict()
        if not isinstance(patient, Mapping | str):
            raise CasekinError(
                "Give the patient as a dict of fields, or a stored case's id as text. "
                "For a table of patients, use retrieve_many."
            )
        asked = patient if isinstance(patient, str) else read_patient(matcher.cases.schema, patient)
        return matcher.search(ask(matcher, asked), k)[0]

    def retrieve_many(
        self, patients: pd.DataFrame | str | os.PathLike[str], k: int = 10
    ) -> list[Neighbourhood]:
        """One neighbourhood for each row of a table of new patients, in order."""
        matcher = self._matcher
        queries = ask_many(matcher, read_patients(matcher.cases.schema, patients))
        return matcher.search(refusing_blanks(matcher, queries), k)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the cases and the learned distance as a project file."""
        save_matcher(path, self._matcher, self._calibration)


def open_project(path: str | os.PathLike[str]) -> Retriever:
    """The cases and the distance of a saved project. Nothing is relearned."""
    return Retriever(*open_learned(path))


def fit(
    cases: CaseBase,
    distance: str | None = None,
    *,
    trees: int | None = None,
    seed: int = 0,
    imputation: str = "none",
    select: int | None = None,
    merge: Merge = "average",
) -> Retriever:
    """Learn a distance on ``cases``, as ``casekin.read_cases`` gives them."""
    if not isinstance(cases, CaseBase):
        raise CasekinError("fit needs cases. Read the file or data frame with read_cases first.")
    name = distance or default_distance(cases.target.kind)
    recipe = Recipe(name, trees, seed, imputation=imputation, select=select, merge=merge)
    return Retriever(learn(cases, recipe))
