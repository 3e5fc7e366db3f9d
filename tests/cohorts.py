"""Small synthetic cohorts. The outcome follows ``marker``, ``age`` and ``smoker``."""

import numpy as np
import pandas as pd

import casekin

OUTCOME_OPTIONS = {
    "class": {"outcome": "outcome"},
    "number": {"outcome": "outcome"},
    "time": {"time": "months", "event": "status=died"},
    "none": {},
}
VIEWS = {"age": "clinic", "smoker": "clinic", "stage": "clinic", "marker": "lab", "noise": "lab"}


def clinic_frame(count=120, *, outcome="class", seed=0, blanks=0.0, views=False, copies=1):
    """``copies`` repeats each patient with slightly different values, under a patient column."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(30, 90, count).astype(float),
            "marker": rng.normal(size=count).round(3),
            "noise": rng.normal(size=count).round(3),
            "smoker": rng.choice(["no", "yes"], count),
            "stage": rng.choice(["I", "II", "III"], count),
        }
    )
    risk = 2 * frame["marker"] + (frame["age"] - 60) / 20 + (frame["smoker"] == "yes") - 0.5
    frame = frame.mask(rng.random(frame.shape) < blanks)
    if outcome == "class":
        frame["outcome"] = np.where(risk + rng.logistic(size=count) / 2 > 0, "ill", "well")
    elif outcome == "number":
        frame["outcome"] = (10 + risk + rng.normal(size=count) / 2).round(3)
    elif outcome == "time":
        death, lost = rng.exponential(40 * np.exp(-risk / 2)), rng.uniform(10, 120, count)
        frame["months"] = np.minimum(death, lost).round(2) + 0.01
        frame["status"] = np.where(death <= lost, "died", "alive")
    if copies > 1:
        frame["patient"] = [f"P{number:04}" for number in range(count)]
        frame = frame.loc[frame.index.repeat(copies)].reset_index(drop=True)
        frame["noise"] += rng.normal(size=len(frame)).round(3) / 100
    frame.insert(0, "case_id", [f"C{number:04}" for number in range(len(frame))])
    if views:
        frame = frame.rename(columns={name: f"{view}:{name}" for name, view in VIEWS.items()})
    return frame


def cases_of(frame, outcome="class"):
    patient = {"patient": "patient"} if "patient" in frame else {}
    return casekin.read_cases(frame, id="case_id", **OUTCOME_OPTIONS[outcome], **patient)


def clinic_cases(count=120, *, outcome="class", **options):
    return cases_of(clinic_frame(count, outcome=outcome, **options), outcome)
