"""Casekin: the past cases most like a patient, under a learned distance.

The names in ``__all__`` are the public interface. Every submodule is private.
"""

from importlib import import_module as _import_module
from typing import Any as _Any

# Loaded on first use, so that ``casekin --help`` does not wait for pandas.
_HOMES = {
    "CasekinError": "casekin.errors",
    "read_cases": "casekin.cases.reading",
    "fit": "casekin.api",
    "open_project": "casekin.api",
    "evaluate": "casekin.evaluation.scores",
    "NeighboursClassifier": "casekin.evidence.classifier",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> _Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'casekin' has no attribute {name!r}")
    return getattr(_import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
