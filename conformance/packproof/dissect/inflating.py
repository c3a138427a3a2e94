"""Decompression that gives what it can, and never much."""

import zlib
from typing import Final, NamedTuple

from packproof.model.content import MIB
from packproof.text import byte_size

MOST_BYTES: Final = 32 * MIB


class Inflated(NamedTuple):
    data: bytes
    used: int
    """How much of the input the stream took."""
    problem: str = ""


def inflated(packed: bytes, window: int = -15, most: int = MOST_BYTES) -> Inflated:
    inflater, parts, size = zlib.decompressobj(window), [], 0
    for start in range(0, len(packed), 4096):
        try:
            parts.append(inflater.decompress(packed[start : start + 4096]))
        except zlib.error as error:
            return Inflated(b"".join(parts), len(packed), f"the stream is corrupt ({error})")
        if inflater.eof:
            return Inflated(b"".join(parts), min(start + 4096, len(packed)) - len(inflater.unused_data))
        if (size := size + len(parts[-1])) > most:
            return Inflated(
                b"".join(parts), len(packed), f"it expands past {byte_size(most)}; the rest is not shown"
            )
    return Inflated(b"".join(parts), len(packed), "the stream is cut short")
