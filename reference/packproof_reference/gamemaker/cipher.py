"""GMKrypt as GEX and DAT files use it: one byte substitution, chosen by a seed.

The table is what 10,000 exchanges of neighbours leave. Their positions repeat every 254 steps, so
one round is worked out and then applied again and again. A seed's 32 bits are read as unsigned; no
real file has the top bit set, and other programs disagree about it.
"""

from collections.abc import Iterable, Iterator
from typing import Final

_IDENTITY: Final = bytes(range(256))
_EXCHANGES: Final = 10_000
_ROUND: Final = 254


def table(seed: int) -> bytes:
    """The stored byte for each plain byte."""
    start, stride = divmod(seed & 0xFFFFFFFF, 250)
    rounds, rest = divmod(_EXCHANGES, _ROUND)
    one_round = _exchanged(stride + 6, start, _ROUND)
    result = _exchanged(stride + 6, start, rest)
    for _ in range(rounds):
        result = result.translate(one_round)
    return result


def inverse_table(seed: int) -> bytes:
    return bytes.maketrans(table(seed), _IDENTITY)


def _exchanged(stride: int, start: int, count: int) -> bytes:
    entries = bytearray(_IDENTITY)
    for step in range(1, count + 1):
        at = (step * stride + start) % _ROUND + 1
        entries[at], entries[at + 1] = entries[at + 1], entries[at]
    return bytes(entries)


def substitute(chunks: Iterable[bytes], mapping: bytes) -> Iterator[bytes]:
    """Maps everything that follows a seed. The first byte of it is always in clear."""
    clear = 1
    for chunk in filter(None, chunks):
        yield chunk[:clear] + chunk[clear:].translate(mapping)
        clear = 0
