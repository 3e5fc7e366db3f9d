"""A synthetic ward, with invented observations and laboratory results over three days."""

from dataclasses import replace

import numpy as np
import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.reading.pipeline import read_cases

_STAYS = 400
# The unit, the usual level, its spread between patients, the change over two days for a patient who
# is going downhill, the noise, and the hours between measurements.
_MEASURES = {
    "creatinine": ("mg/dL", 1.3, 0.25, 0.55, 0.06, 10),
    "lactate": ("mmol/L", 2.3, 0.45, 0.7, 0.2, 8),
    "pulse": ("/min", 94, 9, 9, 5, 4),
    "systolic pressure": ("mmHg", 116, 11, -8, 7, 4),
    "temperature": ("°C", 37.8, 0.5, 0.15, 0.25, 6),
    "CRP": ("mg/L", 130, 35, 25, 10, 20),
}


def ward() -> CaseBase:
    """Where a patient is heading matters more here than where they are."""
    random = np.random.default_rng(23)
    ids = [f"SYN{row + 1:03}" for row in range(_STAYS)]
    age = np.clip(random.normal(68, 13, _STAYS), 20, 98).round()
    heading, severity = random.normal(-0.3, 1, _STAYS), random.normal(0, 1, _STAYS)
    risk = 1.6 * heading + 0.5 * severity + (age - 68) / 25 - 0.9
    transferred = random.random(_STAYS) < 1 / (1 + np.exp(-risk))
    stays = pd.DataFrame(
        {
            "stay_id": ids,
            "age": age,
            "sex": random.choice(["female", "male"], _STAYS),
            "intensive care later": np.where(transferred, "yes", "no"),
        }
    )
    parts = []
    for name, (unit, usual, spread, change, noise, every) in _MEASURES.items():
        hours = np.arange(0, 84, every) + random.uniform(0, every, (_STAYS, -(-84 // every)))
        start = usual + spread * (0.6 * severity * np.sign(change) + random.normal(0, 0.8, _STAYS))
        slope = change * (heading + random.normal(0, 0.5, _STAYS))
        values = start[:, None] + slope[:, None] * hours / 48 + random.normal(0, noise, hours.shape)
        rows = {
            "stay_id": np.repeat(ids, hours.shape[1]),
            "hours": hours.ravel().round(1),
            "value": np.maximum(values, usual / 4)
            .ravel()
            .round(1 + (usual < 2) if usual < 50 else 0),
        }
        parts.append(
            pd.DataFrame(rows).assign(name=name, unit=unit).sample(frac=0.9, random_state=1)
        )
    oxygen = random.random(_STAYS) < 0.3 + 0.15 * np.tanh(severity)
    started = {
        "stay_id": ids,
        "hours": random.uniform(0, 60, _STAYS).round(1),
        "name": "oxygen started",
    }
    records = pd.concat([*parts, pd.DataFrame(started)[oxygen]], ignore_index=True)
    outcome = "intensive care later"
    cases = read_cases(stays, records=records, at="48h", outcome=outcome, unit="age=years")
    return replace(cases, name="Over time on a ward (synthetic)")
