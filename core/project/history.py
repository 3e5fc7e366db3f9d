"""Who did what and when."""

import getpass
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

import pandas as pd

from casekin.cases.casebase import CaseBase
from casekin.cases.display import plain, show
from casekin.cases.outcomes import TimeOutcome
from casekin.cases.queries import Patient
from casekin.project.feedback import Mark
from casekin.project.state import recipe_details
from casekin.retrieval.matcher import Matcher
from casekin.retrieval.neighbourhood import Neighbourhood

TITLES = {
    "upload": "Opened cases",
    "revise": "Changed the columns",
    "learn": "Learned the distance",
    "refresh": "Refreshed the distance",
    "adjust": "Changed the weights",
    "add": "Added or updated cases",
    "erase": "Erased a patient",
    "mark": "Marked cases",
    "steer": "Steered the distance",
    "unsteer": "Removed the steering",
    "validate": "Validated",
    "query": "Looked up a patient",
    "agree": "Agreed with a result",
    "override": "Overrode a result",
    "undo": "Undid a step",
    "share": "Changed who has access",
    "rename": "Renamed the project",
    "report": "Downloaded a report",
    "download": "Downloaded the project",
}


@dataclass(frozen=True)
class Entry:
    number: int
    time: datetime
    who: str
    action: str
    details: dict[str, Any]

    @property
    def when(self) -> str:
        return f"{self.time.astimezone():%Y-%m-%d %H:%M:%S %Z}"

    @property
    def title(self) -> str:
        return TITLES.get(self.action, self.action.capitalize())

    @property
    def summary(self) -> str:
        """The details that fit on a line."""
        about = self.details.get("patient")
        patient = {"patient": about["id"]} if isinstance(about, dict) else {}
        brief = {k: v for k, v in self.details.items() if isinstance(v, str | int | float) and v}
        return ", ".join(f"{key.replace('_', ' ')}: {v}" for key, v in (patient | brief).items())

    @property
    def has_result(self) -> bool:
        return "neighbours" in self.details


def computer_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "unknown"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def write_entry(connection: Connection, who: str, action: str, details: Mapping[str, Any]) -> None:
    connection.execute(
        "INSERT INTO history (time, who, action, details) VALUES (?, ?, ?, ?)",
        (now(), who, action, json.dumps(details, default=plain)),
    )


def read_entries(connection: Connection, most: int = -1) -> list[Entry]:
    """Newest first."""
    rows = connection.execute("SELECT * FROM history ORDER BY number DESC LIMIT ?", [most])
    return [
        Entry(number, datetime.fromisoformat(time), who, action, json.loads(details))
        for number, time, who, action, details in rows
    ]


def patient_details(patient: Patient | str) -> dict[str, Any]:
    """A stored case has its id alone."""
    if isinstance(patient, str):
        return {"id": patient}
    values = {name: plain(value) for name, value in patient.values.items()}
    return {"id": patient.id, "values": values, "warnings": list(patient.warnings)}


def patient_from(cases: CaseBase, details: Mapping[str, Any]) -> Patient | str:
    if "values" not in details:
        return details["id"]
    types = {"number": float, "date": pd.Timestamp}
    columns = cases.schema.by_name
    values = {
        name: types.get(columns[name].kind, str)(value) for name, value in details["values"].items()
    }
    return Patient(details["id"], values, tuple(details["warnings"]))


def marks_details(marks: tuple[Mark, ...]) -> dict[str, Any]:
    if len(marks) != 1:
        return {"marks": len(marks)}
    (mark,) = marks
    named = {"case": mark.case, "relation": mark.relation, "farther": mark.farther}
    return {"patient": patient_details(mark.patient), **named}


def result_details(
    matcher: Matcher, patient: Patient | str, near: Neighbourhood, lines: list[str]
) -> dict[str, Any]:
    """A result in full, so that it can be shown as it was whatever changes later."""
    rows = zip(near.ids, near.distances.tolist(), _outcomes(matcher.cases, near), strict=True)
    return {
        "patient": patient_details(patient),
        "distance": matcher.recipe.distance,
        "recipe": recipe_details(matcher.recipe),
        "stored_cases": len(matcher.cases),
        "neighbours": [{"id": one, "distance": d, "outcome": outcome} for one, d, outcome in rows],
        "lines": lines,
    }


def _outcomes(cases: CaseBase, near: Neighbourhood) -> list[str]:
    outcome = cases.schema.outcome
    names = [] if outcome is None else [outcome.column]
    names += [outcome.status] if isinstance(outcome, TimeOutcome) else []
    columns = [(cases.schema.by_name[name], cases.frame[name]) for name in names]
    return [
        ", ".join(f"{c.title} {text}" for c, cells in columns if (text := show(c, cells.iloc[row])))
        for row in near.rows
    ]
