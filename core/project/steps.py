"""The states of a project in its database: the last is current, and the others are for undo."""

import json
from sqlite3 import Connection
from typing import Any

from casekin.project.blocks import compressed
from casekin.project.codec import Packed, Unknown, unpack
from casekin.project.database import damaged, newer
from casekin.threads import map_threads

MOST_STEPS = 50
MOST_UNDO_BYTES = 500_000_000


def write_step(connection: Connection, action: str, packed: Packed) -> None:
    stored = {name for (name,) in connection.execute("SELECT digest FROM blocks")}
    fresh = [name for name in packed.blocks if name not in stored]
    data = map_threads(compressed, [packed.blocks[name] for name in fresh])
    connection.executemany("INSERT INTO blocks VALUES (?, ?)", zip(fresh, data, strict=True))
    connection.execute(
        "INSERT INTO steps (action, root, blocks) VALUES (?, ?, ?)",
        (action, json.dumps(packed.root), " ".join(packed.blocks)),
    )


def read_step(connection: Connection, name: str, back: int = 0) -> Any:
    """The current state, or the one ``back`` steps before it."""

    def fetch(digest: str) -> bytes:
        return connection.execute("SELECT data FROM blocks WHERE digest = ?", [digest]).fetchone()[
            0
        ]

    try:
        query = "SELECT root FROM steps ORDER BY number DESC LIMIT 1 OFFSET ?"
        (root,) = connection.execute(query, [back]).fetchone()
        return unpack(json.loads(root), fetch)
    except Unknown:
        raise newer(name) from None
    except (ValueError, TypeError, KeyError):
        raise damaged(name) from None


def actions(connection: Connection) -> list[str]:
    """The action that led to each step, oldest first."""
    return [action for (action,) in connection.execute("SELECT action FROM steps ORDER BY number")]


def drop_last(connection: Connection) -> str:
    last = "FROM steps WHERE number = (SELECT max(number) FROM steps)"
    (action,) = connection.execute(f"SELECT action {last}").fetchone()
    connection.execute(f"DELETE {last}")
    return action


def prune(connection: Connection) -> None:
    """Drop the oldest steps beyond the limits, and the blocks that no step holds."""
    sizes = dict(connection.execute("SELECT digest, length(data) FROM blocks"))
    steps = connection.execute("SELECT number, blocks FROM steps ORDER BY number DESC").fetchall()
    kept: set[str] = set()
    undo_bytes = 0
    for age, (number, names) in enumerate(steps):
        own = set(str(names).split()) - kept
        undo_bytes += sum(sizes.get(name, 0) for name in own) if age else 0
        if age >= MOST_STEPS or (age > 1 and undo_bytes > MOST_UNDO_BYTES):
            connection.execute("DELETE FROM steps WHERE number <= ?", [number])
            break
        kept |= own
    connection.executemany("DELETE FROM blocks WHERE digest = ?", zip(sizes.keys() - kept))
