"""Small invented cohorts with records."""

import io

import numpy as np
import pandas as pd

from casekin import read_cases


def frame(text):
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return pd.read_csv(io.StringIO(lines), dtype=str, keep_default_na=False)


def ward(count=40, seed=0):
    """Stays and their records over 72 hours. Those whose creatinine rises die more often."""
    random = np.random.default_rng(seed)
    ids, slope = [f"S{seed}-{n:02}" for n in range(count)], random.normal(0, 1, count)
    stays = pd.DataFrame(
        {
            "stay_id": ids,
            "age": random.integers(30, 90, count),
            "died": np.where(slope + random.normal(0, 0.5, count) > 0, "yes", "no"),
        }
    )
    rows = []
    for stay, own in zip(ids, slope, strict=True):
        for hour in np.sort(random.choice(72, 12, replace=False)).tolist():
            level = 3 + own * hour / 48 + random.normal(0, 0.05)
            rows.append((stay, hour, "creatinine", f"{level:.2f}", "mg/dL"))
        rows += [(stay, int(h), "pulse", str(random.integers(60, 120)), "") for h in (1, 20, 60)]
        rows.append((stay, int(random.integers(72)), "rhythm", random.choice(["sinus", "AF"]), ""))
        rows += [(stay, int(random.integers(72)), "sepsis", "", "")] * int(random.integers(2))
    return stays, pd.DataFrame(rows, columns=["stay_id", "hours", "name", "value", "unit"])


def ward_cases(count=40, **options):
    stays, records = ward(count)
    return read_cases(stays, records=records, **{"at": "48h", "outcome": "died"} | options)


def features(cases):
    names = sorted(column.name for column in cases.schema.features)
    return cases.frame[names].set_axis(cases.ids).sort_index()


def row(cases, case):
    return cases.frame.iloc[cases.row_of(case)].dropna().to_dict()


def said(cases, *parts):
    return any(all(part in warning for part in parts) for warning in cases.warnings)
