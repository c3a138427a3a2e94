"""Bytes held as runs, so that a gigabyte of content costs a megabyte of memory."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

MIB = 2**20
_LINE = b"packproof filler, plain text.  \n"


@dataclass(frozen=True)
class Rope:
    runs: tuple[tuple[bytes, int], ...]
    """Each is a piece and how many times it stands."""

    def __len__(self) -> int:
        return sum(len(piece) * times for piece, times in self.runs)

    def __iter__(self) -> Iterator[bytes]:
        for piece, times in self.runs:
            for _ in range(times):
                yield piece

    def __bytes__(self) -> bytes:
        return b"".join(self)


Content = bytes | Rope


def rope(*parts: Content) -> Rope:
    return Rope(
        tuple(run for part in parts for run in (part.runs if isinstance(part, Rope) else [(part, 1)]))
    )


def join(*parts: Content) -> Content:
    """Plain bytes if every part is, so that small cases can slice and patch the result."""
    return rope(*parts) if Rope in map(type, parts) else b"".join(cast(tuple[bytes, ...], parts))


@lru_cache(16)
def repeated(piece: bytes, times: int) -> Rope:
    batch = max(1, MIB // len(piece))
    return Rope(((piece * min(batch, times), times // batch), (piece * (times % batch), 1)))


def filler(size: int, unit: bytes = _LINE) -> Rope:
    return rope(repeated(unit, size // len(unit)), unit[: size % len(unit)])


def noise(size: int, seed: str = "") -> bytes:
    """Plain text that does not repeat, so that a block lost or moved shows."""
    return hashlib.shake_128(seed.encode()).hexdigest(size // 2 + 1)[:size].encode()


def media(size: int, seed: str = "") -> Content:
    """Content that no guard on the compression ratio takes for a bomb, at any size."""
    if size <= MIB:
        return noise(size, seed)
    # Noise halves. Past 16 MiB it is thinned to a ratio near 14, so that the input stays small.
    return filler(size, noise(2**16, seed) if size <= 16 * MIB else noise(2**13, seed).ljust(2**16))


def sha256(content: Content) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    digest = hashlib.sha256()
    for piece in rope(content):
        digest.update(piece)
    return digest.hexdigest()


def flipped(data: Content, offset: int, bits: int = 1) -> bytes:
    changed = bytearray(bytes(data))
    changed[offset] ^= bits
    return bytes(changed)
