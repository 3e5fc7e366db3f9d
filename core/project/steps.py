"""The states of a project in its database: the last is current, and the others are for undo."""

import hashlib
import json
from typing import Any

from casekin.project.blocks import compressed
from casekin.project.codec import Packed, Unknown, unpack
from casekin.project.database import Store, newer, readable
from casekin.project.sealing import Key
from casekin.threads import map_threads

MOST_STEPS = 50
MOST_UNDO_BYTES = 500_000_000


def write_step(store: Store, action: str, packed: Packed) -> None:
    key = store.key
    blocks = {key.seal_name(digest): block for digest, block in packed.blocks.items()}
    stored = {name for (name,) in store.execute("SELECT digest FROM blocks")}
    fresh = [name for name in blocks if name not in stored]
    data = map_threads(lambda name: key.seal(compressed(blocks[name]), "blocks"), fresh)
    store.executemany("INSERT INTO blocks VALUES (?, ?)", zip(fresh, data, strict=True))
    store.execute(
        "INSERT INTO steps (action, root, blocks) VALUES (?, ?, ?)",
        (action, key.seal_text(json.dumps(packed.root), "steps"), " ".join(blocks)),
    )


def read_step(store: Store, name: str, back: int = 0) -> Any:
    """The current state, or the one ``back`` steps before it."""
    query = "SELECT root FROM steps ORDER BY number DESC LIMIT 1 OFFSET ?"
    try:
        with readable(name):
            vouched = store.execute("SELECT value FROM about WHERE key = 'steps'").fetchone()
            if vouched != (_digest(store),):
                raise ValueError("an earlier step would pass for the current one")
            (root,) = store.execute(query, [back]).fetchone()
            location = json.loads(store.key.open_text(root, "steps"))
            return unpack(location, lambda digest: _block(store, store.key.seal_name(digest)))
    except Unknown:
        raise newer(name) from None


def reseal(store: Store, key: Key) -> None:
    """One block at a time, as the steps together may be far larger than memory."""
    stored = store.execute("SELECT digest FROM blocks").fetchall()
    names = {name: key.seal_name(store.key.open_name(name)) for (name,) in stored}
    for old, new in names.items():
        row = new, key.seal(_block(store, old), "blocks"), old
        store.execute("UPDATE blocks SET digest = ?, data = ? WHERE digest = ?", row)
    for number, root, held in store.execute("SELECT number, root, blocks FROM steps").fetchall():
        root = key.seal_text(store.key.open_text(root, "steps"), "steps")
        held = " ".join(names[name] for name in held.split())
        store.execute(
            "UPDATE steps SET root = ?, blocks = ? WHERE number = ?", (root, held, number)
        )


def vouch(store: Store) -> None:
    """After any change of the steps."""
    store.execute("INSERT OR REPLACE INTO about VALUES ('steps', ?)", [_digest(store)])


def _digest(store: Store) -> str:
    rows = store.execute("SELECT number, hex(root) FROM steps ORDER BY number DESC").fetchall()
    return json.dumps(hashlib.sha256(json.dumps(rows).encode()).hexdigest())


def _block(store: Store, name: str) -> bytes:
    (data,) = store.execute("SELECT data FROM blocks WHERE digest = ?", [name]).fetchone()
    return store.key.open(data, "blocks")


def actions(store: Store) -> list[str]:
    """The action that led to each step, oldest first."""
    return [action for (action,) in store.execute("SELECT action FROM steps ORDER BY number")]


def drop_last(store: Store) -> str:
    last = "FROM steps WHERE number = (SELECT max(number) FROM steps)"
    (action,) = store.execute(f"SELECT action {last}").fetchone()
    store.execute(f"DELETE {last}")
    return action


def prune(store: Store) -> None:
    """Drop the oldest steps beyond the limits, and the blocks that no step holds."""
    sizes = dict(store.execute("SELECT digest, length(data) FROM blocks"))
    steps = store.execute("SELECT number, blocks FROM steps ORDER BY number DESC").fetchall()
    kept: set[str] = set()
    undo_bytes = 0
    for age, (number, names) in enumerate(steps):
        own = set(str(names).split()) - kept
        undo_bytes += sum(sizes.get(name, 0) for name in own) if age else 0
        if age >= MOST_STEPS or (age > 1 and undo_bytes > MOST_UNDO_BYTES):
            store.execute("DELETE FROM steps WHERE number <= ?", [number])
            break
        kept |= own
    store.executemany("DELETE FROM blocks WHERE digest = ?", zip(sizes.keys() - kept))
