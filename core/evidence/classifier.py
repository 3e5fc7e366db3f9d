"""Nearest-neighbour classification under any distance, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from casekin.arrays import Array, Floats
from casekin.cases.casebase import CaseBase
from casekin.cases.outcomes import ClassOutcome
from casekin.cases.schema import Column, Schema
from casekin.distances.recipe import Recipe
from casekin.distances.registry import default_distance
from casekin.evidence.estimate.calibration import calibrate
from casekin.evidence.estimate.estimates import predict
from casekin.retrieval.matcher import learn
from casekin.retrieval.queries import strangers

_OUTCOME = "class"
_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class NeighboursClassifier(ClassifierMixin, BaseEstimator):
    """The ``k`` most similar training cases vote, each by the inverse of its distance.

    The other parameters are those of ``casekin.fit``. ``X`` may hold NaN. In a DataFrame, text and
    categorical columns are categories, and a column named ``view:feature`` belongs to that view.
    """

    def __init__(
        self,
        distance: str | None = None,
        *,
        k: int = 7,
        trees: int | None = None,
        seed: int = 0,
        imputation: str = "none",
        select: int | None = None,
    ) -> None:
        self.distance = distance
        self.k = k
        self.trees = trees
        self.seed = seed
        self.imputation = imputation
        self.select = select

    def fit(self, X: Any, y: Any) -> Self:
        kinds = X.dtypes if isinstance(X, pd.DataFrame) else ()
        self._categories = [place for place, dtype in enumerate(kinds) if dtype.kind == "O"]
        frame = self._frame(X, reset=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)

        names = getattr(self, "feature_names_in_", [""] * self.n_features_in_)
        columns = [
            Column(
                key,
                "category" if place in self._categories else "number",
                view=name.partition(":")[0] if ":" in name else "",
            )
            for place, (key, name) in enumerate(zip(frame.columns, names, strict=True))
        ]
        schema = Schema(
            (*columns, Column(_OUTCOME, "category", "outcome")), (ClassOutcome(_OUTCOME),)
        )
        frame[_OUTCOME] = pd.Categorical.from_codes(labels, _numbered(len(self.classes_)))
        cases = CaseBase(frame, schema, np.array(_numbered(len(frame)), dtype=object), "X")
        distance = self.distance or default_distance("class")
        recipe = Recipe(distance, self.trees, self.seed, self.imputation, self.select)
        self._matcher = learn(cases, recipe)
        self._calibration = calibrate(self._matcher, counted=self.k)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote. A row that finds no case gets the classes' own shares."""
        check_is_fitted(self)
        codes = self._matcher.encoding.encode(self._frame(X, reset=False))
        queries = strangers(codes)
        probabilities = predict(self._matcher, self._calibration, queries).probabilities
        assert probabilities is not None
        return probabilities

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """``X`` checked, typed like a CaseBase's frame, and with its columns numbered."""
        if not self._categories:
            values = validate_data(self, X, reset=reset, **_NUMBERS)
            return pd.DataFrame(values, columns=_numbered(values.shape[1]))
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = pd.DataFrame(X).set_axis(_numbered(self.n_features_in_), axis=1)
        frame = frame.reset_index(drop=True)
        texts = frame.iloc[:, self._categories].astype("str").astype("category")
        numbers = frame.drop(columns=texts.columns)
        if not numbers.empty:
            numbers = pd.DataFrame(check_array(numbers, **_NUMBERS), columns=numbers.columns)
        return pd.concat([numbers, texts], axis=1)[frame.columns]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _numbered(count: int) -> list[str]:
    """Names that sort as the numbers do."""
    return [f"{number:09}" for number in range(count)]
