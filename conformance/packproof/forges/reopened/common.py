"""What the zip and the tar.gz share."""

import sys
import zlib
from typing import Final, Protocol

from packproof.model.content import MIB, Content, Rope

_MOST_HELD: Final = 256 * MIB
_STEP: Final = 2**16


class Tangled(Exception):
    """The archive cannot be taken apart without losing what is odd about it. The message says why."""


class Move(Protocol):
    """Gives each path of an archive its new form."""

    def name(self, name: bytes) -> bytes: ...

    def target(self, target: bytes, *, is_hard: bool) -> bytes: ...


class Inflater:
    """Reads a raw deflate stream. A piece that repeats is held once, so that a bomb costs little memory."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._taken = packed, 0
        self._stream = zlib.decompressobj(-15)
        self._last, self._held = b"", 0
        self.crc = self.size = 0

    @property
    def rest(self) -> bytes | None:
        """What follows the stream, or None if it has not ended."""
        return self._stream.unused_data + self._packed[self._taken :] if self._stream.eof else None

    def read(self, size: int = sys.maxsize) -> Content:
        if size <= MIB:
            return self._piece(size)
        runs: list[tuple[bytes, int]] = []
        while size and (piece := self._piece(min(size, MIB))):
            size -= len(piece)
            if runs and runs[-1][0] is piece:
                runs[-1] = piece, runs[-1][1] + 1
            else:
                runs.append((piece, 1))
        return Rope(tuple(runs))

    def _piece(self, size: int) -> bytes:
        piece = b""
        while len(piece) < size and not self._stream.eof:
            if not (packed := self._stream.unconsumed_tail):
                packed = self._packed[self._taken : self._taken + _STEP]
                self._taken += len(packed)
            try:
                more = self._stream.decompress(packed, size - len(piece))
            except zlib.error:
                raise Tangled("its compressed stream is corrupt") from None
            if not more and not packed:
                break
            piece += more
        self.crc, self.size = zlib.crc32(piece, self.crc), self.size + len(piece)
        if piece == self._last:
            return self._last
        self._last = piece if len(piece) > _STEP else self._last
        self._held += len(piece)
        if self._held > _MOST_HELD:
            raise Tangled("it is too large to hold in memory")
        return piece
