"""The one shape that every layer is taken apart into, so that one mutator and one minimiser serve all."""

import zlib
from collections.abc import Callable
from typing import Final, NamedTuple

MOST_BYTES: Final = 128 * 1024
"""No field is inflated past this."""
MOST_RECORDS: Final = 24

Record = dict[str, bytes]
"""Any field may be given any bytes. An empty size, offset or checksum is worked out when wrapping."""


class Unwrapped(NamedTuple):
    layer: str
    records: list[Record]
    wrap: Callable[[list[Record]], bytes]
    deeper: "Unwrap | None" = None
    """Opens the field `inner`, which is the next layer, or `content`, which may happen to be one."""


Unwrap = Callable[[bytes], Unwrapped | None]


def number(field: bytes, width: int) -> int:
    return int.from_bytes(field[:width], "little")


def little(value: int, width: int) -> bytes:
    return (value % (1 << 8 * width)).to_bytes(width, "little")


def inflated(data: bytes, window_bits: int = -15) -> tuple[bytes, bytes] | None:
    """The content of one whole stream, and what follows the stream."""
    inflater = zlib.decompressobj(window_bits)
    try:
        content = inflater.decompress(data, MOST_BYTES)
    except zlib.error:
        return None
    return (content, inflater.unused_data) if inflater.eof else None
