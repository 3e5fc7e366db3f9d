"""The public cohorts, each with the options that keep its outcome out of the features."""

import argparse
from pathlib import Path
from typing import Any

from casekin.cases.casebase import CaseBase
from casekin.reading.pipeline import read_cases

_SUPPORT_LATER = (
    "death,d.time,sfdm2,slos,charges,totcst,totmcst,avtisst,dnr,dnrday,surv2m,surv6m,prg2m,prg6m"
)

OPTIONS: dict[str, dict[str, Any]] = {
    "heart_four_sites": {
        "outcome": "class",
        "ignore": ["num", "site"],
        "categorical": ["cp", "restecg", "slope", "thal"],
    },
    "flchain": {"time": "futime", "event": "death=1", "ignore": ["chapter"]},
    "gbsg": {"time": "rfstime", "event": "status=1", "ignore": ["pid"]},
    "pbc": {"time": "time", "event": "status=2", "ignore": ["id"]},
    "rotterdam": {"time": "dtime", "event": "death=1", "ignore": ["pid", "rtime", "recur"]},
    "support2": {"outcome": "hospdead", "ignore": _SUPPORT_LATER.split(",")},
    "diabetes130": {
        "outcome": "readmitted",
        "patient": "patient_nbr",
        "ignore": ["encounter_id"],
        "categorical": ["admission_type_id", "discharge_disposition_id", "admission_source_id"],
    },
}

RECORDS: dict[str, dict[str, Any]] = {
    "icu_stays": {
        "at": "48h",
        "outcome": "In-hospital_death",
        "ignore": "SAPS-I,SOFA,Length_of_stay,Survival",
    },
    "pbc_visits": {"patient": "id", "visit": "day", "time": "futime", "event": "status=2"},
}


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument(
        "--data", type=Path, required=True, help="the folder with NAME.csv or NAME.csv.gz files"
    )
    return arguments


def path_of(data: Path, name: str) -> Path:
    for path in (*data.glob(f"{name}.csv*"), *data.glob(f"cohorts/{name}.csv*")):
        return path
    raise SystemExit(f"{data} has no {name}.csv or {name}.csv.gz.")


def load(data: Path, name: str) -> CaseBase:
    """A cohort with no entry in ``OPTIONS`` has its outcome in the column ``class``."""
    if name in RECORDS:
        records = data / "records/icu_records.csv.gz" if name == "icu_stays" else None
        return read_cases(data / f"records/{name}.csv", records=records, **RECORDS[name])
    return read_cases(path_of(data, name), id="case_id", **OPTIONS.get(name, {"outcome": "class"}))
