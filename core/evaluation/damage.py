"""Blanks and noise put into cases on purpose, to see which distance minds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase


@dataclass(frozen=True)
class Damage:
    """Each is a share of the values. Rows must come in id order."""

    blanks: float = 0.0
    swaps: float = 0.0
    """Features that take the value of another case, drawn at random."""
    mislabels: float = 0.0
    """Cases that take another class, or the number or the time of another case."""

    def to_features(self, cases: CaseBase, rng: np.random.Generator) -> CaseBase:
        if not (self.blanks or self.swaps):
            return cases
        features = sorted(cases.schema.features, key=lambda column: column.name)
        shape = len(cases), len(features)
        donors = rng.integers(len(cases), size=shape)
        lots = rng.random(shape)  # the same lots at every share, so that the damage nests
        sources = np.where(lots < self.swaps, donors, np.arange(len(cases))[:, None])
        sources[lots > 1 - self.blanks] = -1

        is_number = np.array([column.kind == "number" for column in features])
        numbers = [column.name for column in features if column.kind == "number"]
        values = np.take_along_axis(cases.frame[numbers].to_numpy(float), sources[:, is_number], 0)
        block = pd.DataFrame(np.where(sources[:, is_number] < 0, np.nan, values), columns=numbers)
        others = {
            column.name: cases.frame[column.name].array.take(rows, allow_fill=True)
            for column, rows in zip(features, sources.T, strict=True)
            if column.kind != "number"
        }
        rest = cases.frame.drop(columns=[column.name for column in features])
        return replace(cases, frame=pd.concat([rest, block, pd.DataFrame(others)], axis=1))

    def to_outcomes(self, cases: CaseBase, rng: np.random.Generator) -> CaseBase:
        outcome, target = cases.schema.outcome, cases.target
        if not self.mislabels or outcome is None:
            return cases
        known = np.flatnonzero(target.known)
        sources = np.arange(len(cases))
        for row in known[rng.random(len(known)) < self.mislabels]:
            unlike = known[target.values[known] != target.values[row]]
            sources[row] = rng.choice(unlike) if len(unlike) else row
        frame = cases.frame.copy(deep=False)
        for name in (*outcome.columns, *cases.schema.design.times):
            frame[name] = frame[name].array.take(sources)
        return replace(cases, frame=frame)
