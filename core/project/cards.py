"""The way back from a card in a record system to its question in a project's history.

A card's link holds two random keys, so an address says nothing about the patient.
"""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from casekin.project.history import Entry
from casekin.project.home import data_folder
from casekin.project.project import Project
from casekin.writing import replacing

CARD = "card"
"""The key of an entry's details that names its card."""
LINK_LASTS = timedelta(hours=24)
FEEDBACK_LASTS = timedelta(days=30)


def register(project: Project) -> str:
    """The key under which a dashboard with the same data folder finds the project's file."""
    assert project.database.path is not None
    place = bytes(project.database.path.resolve())
    key = hashlib.sha256(place).hexdigest()[:16]
    # Without it, a link still works in a browser that has the project open.
    with suppress(OSError):
        data_folder().mkdir(0o700, parents=True, exist_ok=True)
        _note(key).parent.mkdir(0o700, exist_ok=True)
        with replacing(_note(key)) as file:
            file.write(place)
    return key


def registered(key: str) -> Path | None:
    if not re.fullmatch(r"[0-9a-f]{16}", key):
        return None
    try:
        return Path(_note(key).read_bytes().decode(errors="surrogateescape"))
    except OSError:
        return None


def find_cards(project: Project, keys: Collection[str], within: timedelta) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    since = datetime.now(UTC) - within
    for entry in project.latest_entries():
        if entry.time < since or len(found) == len(keys):
            break
        key = entry.details.get(CARD, {}).get("key")
        if entry.action == "query" and key in keys:
            found[key] = entry
    return found


def _note(key: str) -> Path:
    return data_folder() / "served" / key
