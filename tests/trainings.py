"""Training sets straight from arrays, for testing a learner by itself."""

import numpy as np

from casekin.cases.outcomes import Target
from casekin.distances.base import Origin
from casekin.preparation.training import Training


def training_of(codes, outcomes, *, kind="class", events=None, categorical=(), patients=None):
    codes = np.array(codes, dtype=float).reshape(len(outcomes), -1)
    events = np.zeros(len(codes), bool) if events is None else np.asarray(events)
    return Training(
        codes,
        np.isin(np.arange(codes.shape[1]), categorical),
        Target(kind, np.array(outcomes, dtype=float), events),
        np.arange(len(codes)) if patients is None else np.asarray(patients),
    )


def between(model, queries, cases):
    """The distances between rows that the model never saw."""
    sides = (np.array(codes, dtype=float) for codes in (queries, cases))
    return model.distances(*(model.place(codes, Origin.strangers(len(codes))) for codes in sides))
