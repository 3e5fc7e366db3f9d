"""Cohorts to try the product on, with nothing to download."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.examples.board import TITLE, tumour_board
from casekin.examples.lesions import lesions
from casekin.examples.ward import ward
from casekin.reading.pipeline import read_cases


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    load: Callable[[], CaseBase]


def _breast_cancer() -> CaseBase:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    measures = [name.removeprefix("mean ") for name in data.feature_names[:10]]
    names = [f"{view}:{measure}" for view in ("mean", "error", "worst") for measure in measures]
    frame = pd.DataFrame(data.data, columns=names)
    frame.insert(0, "diagnosis", data.target_names[data.target])
    views = {"mean": "mean {}", "error": "{}, standard error", "worst": "worst {}"}
    labels = {f"{view}:{m}": text.format(m) for view, text in views.items() for m in measures}
    return _cases("Breast cancer (Wisconsin)", "BC", frame, outcome="diagnosis", label=labels)


def _diabetes() -> CaseBase:
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    names = ["age", "sex", "bmi", "blood pressure", "total cholesterol", "LDL", "HDL"]
    names += ["cholesterol to HDL", "log triglycerides", "glucose"]
    frame = pd.DataFrame(data.data, columns=names)
    frame.insert(0, "progression", data.target)
    # The source gives no other units, and does not say which sex is which.
    return _cases(
        "Diabetes progression",
        "DM",
        frame,
        outcome="progression",
        categorical="sex",
        unit={"age": "years", "bmi": "kg/m²"},
        label={
            "progression": "progression score after a year",
            "bmi": "BMI",
            "blood pressure": "average blood pressure",
        },
        levels={"sex": {1: "sex A", 2: "sex B"}},
    )


def _clinic() -> CaseBase:
    random = np.random.default_rng(7)
    frame, risk = _heart_failure_patients(random, 600)
    readmitted = random.random(len(frame)) < 1 / (1 + np.exp(0.7 - 1.5 * risk))
    frame.insert(0, "readmitted", np.where(readmitted, "yes", "no"))
    return _cases(
        "Heart failure clinic (synthetic)",
        "SYN",
        frame,
        outcome="readmitted",
        levels={"readmitted": {"yes": "readmitted", "no": "not readmitted"}},
        **_HEART_FAILURE,
    )


def _survival() -> CaseBase:
    random = np.random.default_rng(11)
    frame, risk = _heart_failure_patients(random, 700)
    ends = {
        "died": random.weibull(1.2, len(frame)) * 70 * np.exp(-0.7 * risk),
        "transplant": random.exponential(700, len(frame)),
        "alive": random.uniform(12, 96, len(frame)),
    }
    times = np.array(list(ends.values()))
    frame.insert(0, "follow-up", np.maximum(times.min(axis=0), 0.1).round(1))
    frame.insert(1, "status", np.array(list(ends))[times.argmin(axis=0)])
    return _cases(
        "Heart failure follow-up (synthetic)",
        "SYN",
        frame,
        time="follow-up",
        time_unit="months",
        event="status=died",
        event_name="death",
        competing="transplant",
        **_HEART_FAILURE,
    )


_UNITS = {
    "age": "years",
    "ejection fraction": "%",
    "NT-proBNP": "pg/mL",
    "creatinine": "mg/dL",
    "sodium": "mmol/L",
    "systolic pressure": "mmHg",
    "BMI": "kg/m²",
}
_RANGES = {
    "ejection fraction": "50-70",
    "NT-proBNP": "<125",
    "creatinine": "0.6-1.3",
    "sodium": "135-145",
}
_HEART_FAILURE: dict[str, Any] = {"unit": _UNITS, "reference": _RANGES, "known": "treatment"}


def _heart_failure_patients(random: np.random.Generator, count: int) -> tuple[pd.DataFrame, Any]:
    """Invented patients with gaps in their records, and each one's risk on a standard scale."""

    def noise(spread: float) -> Any:
        return random.normal(0, spread, count)

    heart, kidney, age = noise(1), noise(1), np.clip(68 + noise(11), 30, 95)
    diabetes = random.random(count) < 0.3 + 0.1 * (kidney > 0)
    frame = pd.DataFrame(
        {
            "age": age.round(),
            "sex": random.choice(["female", "male"], count, p=[0.42, 0.58]),
            "NYHA class": np.array(["I", "II", "III", "IV"])[
                np.digitize(heart + noise(0.6), [-1, 0.3, 1.4])
            ],
            "ejection fraction": np.clip(40 - 8 * heart + noise(5), 10, 70).round(),
            "NT-proBNP": np.exp(7.2 + 0.7 * heart + 0.3 * kidney + noise(0.4)).round(),
            "creatinine": np.exp(0.15 + 0.28 * kidney + noise(0.08)).round(2),
            "sodium": (138 - 1.5 * heart + noise(2.5)).round(),
            "systolic pressure": (124 - 5 * heart + noise(16)).round(),
            "BMI": np.clip(27 + 2 * diabetes + noise(4), 16, 50).round(1),
            "diabetes": np.where(diabetes, "yes", "no"),
            "smoking": random.choice(["never", "former", "current"], count, p=[0.45, 0.4, 0.15]),
            "treatment": random.choice(["medication", "medication and device"], count),
        }
    )
    gaps = {"NT-proBNP": 0.18, "ejection fraction": 0.08, "sodium": 0.05, "smoking": 0.1}
    for name, share in gaps.items():
        frame[name] = frame[name].mask(random.random(count) < share)
    return frame, heart + 0.5 * kidney + (age - 68) / 25 + 0.4 * diabetes - 0.15


def _cases(name: str, prefix: str, frame: pd.DataFrame, **options: Any) -> CaseBase:
    frame.insert(0, "case_id", [f"{prefix}{row + 1:03}" for row in range(len(frame))])
    return replace(read_cases(frame, id="case_id", **options), name=name)


EXAMPLES = {
    "clinic": Example(
        "Heart failure clinic (synthetic)",
        "600 invented patients with numbers, categories and gaps. Outcome: readmitted or not.",
        _clinic,
    ),
    "breast-cancer": Example(
        "Breast cancer (Wisconsin)",
        "569 real biopsies in three views (Wolberg, Street and Mangasarian). "
        "Outcome: benign or malignant.",
        _breast_cancer,
    ),
    "survival": Example(
        "Heart failure follow-up (synthetic)",
        "700 invented patients followed for up to eight years. Outcome: time to death.",
        _survival,
    ),
    "ward": Example(
        "Over time on a ward (synthetic)",
        "400 invented stays with timed results, compared at 48 hours. Outcome: intensive care.",
        ward,
    ),
    "board": Example(
        TITLE,
        "1,500 invented patients, of whom the sicker were treated more. Three treatments. "
        "Outcomes: recurrence, death and side effects.",
        tumour_board,
    ),
    "lesions": Example(
        "Scans and notes (synthetic)",
        "160 invented breast lumps, each with a drawn scan and a note. Outcome: the biopsy.",
        lesions,
    ),
    "diabetes": Example(
        "Diabetes progression",
        "442 real patients (Efron, Hastie, Johnstone and Tibshirani). "
        "Outcome: a score of progression after a year.",
        _diabetes,
    ),
}
