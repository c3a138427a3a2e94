"""Bytes held as runs, so that a gigabyte of case costs a megabyte of memory and no time to deflate."""

import bz2
import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

MIB = 2**20
_POLYNOMIAL_ONE = 0x8000_0000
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
    return rope(*parts) if any(isinstance(part, Rope) for part in parts) else b"".join(map(bytes, parts))


@lru_cache(16)
def repeated(piece: bytes, times: int) -> Rope:
    batch = max(1, MIB // len(piece))
    return Rope(((piece * min(batch, times), times // batch), (piece * (times % batch), 1)))


def filler(size: int, unit: bytes = _LINE) -> Rope:
    return rope(repeated(unit, size // len(unit)), unit[: size % len(unit)])


def noise(size: int, seed: str = "") -> bytes:
    """Plain text that does not repeat, so that a block lost or moved shows."""
    return hashlib.shake_128(seed.encode()).hexdigest(size // 2 + 1)[:size].encode()


def sha256(content: Content) -> str:
    digest = hashlib.sha256()
    for piece in rope(content):
        digest.update(piece)
    return digest.hexdigest()


def deflate(content: Content, level: int = 6) -> bytes:
    """A raw deflate stream. A run is compressed once, between full flushes, and repeated."""
    compressor = zlib.compressobj(level, wbits=-15)
    parts = []
    for piece, times in rope(content).runs:
        if times == 1:
            parts.append(compressor.compress(piece))
        elif times:
            parts += [compressor.flush(zlib.Z_FULL_FLUSH), _flushed(piece, level) * times]
    return b"".join([*parts, compressor.flush()])


@lru_cache(16)
def _flushed(piece: bytes, level: int) -> bytes:
    compressor = zlib.compressobj(level, wbits=-15)
    return compressor.compress(piece) + compressor.flush(zlib.Z_FULL_FLUSH)


def zlib_stream(content: Content) -> bytes:
    checksum = 1
    for piece in rope(content):
        checksum = zlib.adler32(piece, checksum)
    return b"\x78\x9c" + deflate(content) + checksum.to_bytes(4)


def crc32(content: Content) -> int:
    """A CRC is linear, so that of a long piece is computed once and then shifted into place."""
    crc = 0
    for piece, times in rope(content).runs:
        if len(piece) < 2**16:
            crc = zlib.crc32(piece * times, crc)
            continue
        alone, shift = _crc_and_shift(piece)
        for _ in range(times):
            crc = _multiplied(crc, shift) ^ alone
    return crc


@lru_cache(16)
def _crc_and_shift(piece: bytes) -> tuple[int, int]:
    alone = zlib.crc32(piece)
    return alone, zlib.crc32(piece, _POLYNOMIAL_ONE) ^ alone


def _multiplied(left: int, right: int) -> int:
    """The product of two polynomials modulo CRC-32's, with bits in zlib's reversed order."""
    product = 0
    for power in range(32):
        if left & _POLYNOMIAL_ONE >> power:
            product ^= right
        right = right >> 1 ^ (0xEDB88320 if right & 1 else 0)
    return product


def flipped(data: Content, offset: int, bits: int = 1) -> bytes:
    changed = bytearray(bytes(data))
    changed[offset] ^= bits
    return bytes(changed)


def bzip2(content: Content) -> bytes:
    """One bzip2 stream, spliced bit by bit from a block a piece. Each piece must fit in one block."""
    end_mark = f"{0x177245385090:048b}"
    bits, combined = [], 0
    for piece, times in rope(content).runs:
        if piece:
            alone = bz2.compress(piece)[4:]
            block = f"{int.from_bytes(alone):0{8 * len(alone)}b}".rpartition(end_mark)[0]
            bits.append(block * times)
            for _ in range(times):
                combined = (combined << 1 & 0xFFFFFFFF | combined >> 31) ^ int.from_bytes(alone[6:10])
    stream = "".join([*bits, end_mark, f"{combined:032b}"])
    stream += "0" * (-len(stream) % 8)
    return b"BZh9" + int(stream, 2).to_bytes(len(stream) // 8)
