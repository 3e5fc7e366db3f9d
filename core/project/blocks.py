"""Bytes cut into blocks that are named by their digest.

A block is stored once however many steps hold it, so saving after a small change writes little,
and the name is the check against damage.
"""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from casekin.arrays import Array
from casekin.threads import map_threads

BLOCK = 1 << 20

Fetch = Callable[[str], bytes]
"""Gives the compressed block with a digest."""


def cut(data: Array) -> list[Array]:
    """Views of ``data``, which is a flat array of bytes."""
    return [data[start : start + BLOCK] for start in range(0, len(data), BLOCK)]


def digest(block: Array) -> str:
    return hashlib.sha256(block.data).hexdigest()


def compressed(block: Array) -> bytes:
    return pa.Codec("zstd", 1).compress(block.data, asbytes=True)


def assembled(digests: Sequence[str], size: int, fetch: Fetch) -> Array:
    """The ``size`` bytes that ``digests`` name. Damage raises ValueError."""
    if len(digests) != -(-size // BLOCK):
        raise ValueError("blocks are missing")
    data = np.empty(size, dtype=np.uint8)

    def fill(piece: tuple[Array, str, bytes]) -> None:
        block, name, packed = piece
        try:
            block[:] = np.frombuffer(pa.Codec("zstd").decompress(packed, len(block)), np.uint8)
        except OSError as error:
            raise ValueError("a block is unreadable") from error
        if digest(block) != name:
            raise ValueError("a block has changed")

    map_threads(fill, list(zip(cut(data), digests, map(fetch, digests), strict=True)))
    return data
