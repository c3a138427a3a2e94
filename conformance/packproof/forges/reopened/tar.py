"""A tar in one gzip member. A wrong checksum stays as wrong as it was, and a cut stays a cut."""

import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from packproof.forges import tar as forge
from packproof.forges.compression import crc32, deflate
from packproof.model.content import MIB, Content, join, rope
from packproof.model.members import Kind, Member

from .common import Inflater, Move, Tangled

_NAME, _SIZE, _CHECKSUM = slice(0, 100), slice(124, 136), slice(148, 156)
_MODE, _TARGET, _PREFIX = slice(100, 108), slice(157, 257), slice(345, 500)
_EXTENSIONS: Final = (b"x", b"g", b"L", b"K", b"V")
_KINDS: Final[dict[bytes, Kind]] = {
    b"1": "hardlink",
    b"2": "symlink",
    b"3": "device",
    b"4": "device",
    b"5": "folder",
    b"6": "fifo",
}
_KEYS: Final = {b"path": _NAME, b"GNU.sparse.name": _NAME, b"linkpath": _TARGET}
_MOST_HEADERS: Final = 120_000


@dataclass
class _Record:
    header: bytes
    data: Content = b""
    padding: bytes = b""

    @property
    def type(self) -> bytes:
        return self.header[156:157]

    def text(self, field: slice) -> bytes:
        return self.header[field].partition(b"\0")[0]

    def number(self, field: slice) -> int | None:
        if self.header[field][0] == 0x80:
            return int.from_bytes(self.header[field][1:])
        return (
            int(found[1] or b"0", 8) if (found := re.fullmatch(rb" *([0-7]*) *", self.text(field))) else None
        )

    def put(self, field: slice, value: bytes) -> None:
        width, old = field.stop - field.start, self.header[field]
        value = value[:width].ljust(width, b"\0")
        header = bytearray(self.header)
        header[field] = value
        if digits := re.search(rb"[0-7]+", self.header[_CHECKSUM]):
            total = (int(digits[0], 8) + sum(value) - sum(old)) % 8**6
            written = digits.string.replace(digits[0], b"%0*o" % (len(digits[0]), total), 1)
            header[_CHECKSUM] = written if len(written) == 8 else b"%06o\0 " % total
        self.header = bytes(header)

    def values(self) -> tuple[list[tuple[bytes, bytes]], bytes]:
        """What an extension header says, in pax's words, and what is left where that stops making sense."""
        rest = self.data if isinstance(self.data, bytes) else b""
        if rest and self.type in (b"L", b"K"):
            text, nul, rest = rest.partition(b"\0")
            return [(b"path" if self.type == b"L" else b"linkpath", text)], nul + rest
        values, at = [], 0
        while found := re.compile(rb"([1-9]\d{0,8}) ([\w.]+)=").match(rest, at):
            end = at + int(found[1])
            if end <= found.end() or rest[end - 1 : end] != b"\n":
                break
            values.append((found[2], rest[found.end() : end - 1]))
            at = end
        return values, rest[at:]

    def say(self, values: Sequence[tuple[bytes, bytes]], rest: bytes) -> None:
        is_pax = self.type in (b"x", b"g")
        data = b"".join(forge.record(key.decode(), text) if is_pax else text for key, text in values) + rest
        self.put(_SIZE, b"%011o" % len(data))
        self.data, self.padding = data, bytes(-len(data) % forge.BLOCK)


@dataclass
class _Entry:
    extensions: list[_Record]
    record: _Record

    @property
    def said(self) -> dict[bytes, bytes]:
        return {key: text for each in self.extensions for key, text in each.values()[0]}

    @property
    def prefix(self) -> bytes:
        return self.record.text(_PREFIX) if self.record.header[257:263] == b"ustar\0" else b""

    @property
    def header_name(self) -> bytes:
        return self.prefix + b"/" * bool(self.prefix) + self.record.text(_NAME)

    def member(self) -> Member:
        record, said = self.record, self.said
        kind = _KINDS.get(record.type, "file")
        target = said.get(b"linkpath", record.text(_TARGET)) if kind.endswith("link") else b""
        return Member(said.get(b"path", self.header_name), record.data, kind, target, record.number(_MODE))

    def move(self, move: Move) -> None:
        record, said = self.record, self.said

        def moved(field: slice | None, text: bytes) -> bytes:
            if field is _TARGET and record.type in (b"1", b"2"):
                return move.target(text, is_hard=record.type == b"1")
            return move.name(text) if field is _NAME else text

        for extension in self.extensions:
            old, rest = extension.values()
            if (new := [(key, moved(_KEYS.get(key), text)) for key, text in old]) != old:
                extension.say(new, rest)
        if (name := move.name(self.header_name)) != self.header_name:
            front, _, back = name.rpartition(b"/" + record.text(_NAME))
            if self.prefix and front and not back and len(front) <= 155:
                record.put(_PREFIX, front)
            else:
                if self.prefix:
                    record.put(_PREFIX, b"")
                self._put(_NAME, name, b"L", is_said=b"path" in said)
        if (target := moved(_TARGET, record.text(_TARGET))) != record.text(_TARGET):
            self._put(_TARGET, target, b"K", is_said=b"linkpath" in said)

    def _put(self, field: slice, text: bytes, long_type: bytes, *, is_said: bool) -> None:
        self.record.put(field, text)
        if len(text) > 100 and not is_said:
            header = forge.header("././@LongLink", len(text) + 1, type=long_type, magic=forge.GNU)
            self.extensions.append(_Record(header, text + b"\0", bytes(-(len(text) + 1) % forge.BLOCK)))


class ReopenedTar:
    format = "tar.gz"

    def __init__(self, data: bytes) -> None:
        self._gzip_header = data[: _gzip_header_size(data)]
        self._stream = stream = Inflater(data[len(self._gzip_header) :])
        self._entries: list[_Entry] = []
        pending: list[_Record] = []
        for _ in range(_MOST_HEADERS):
            record = _Record(bytes(stream.read(forge.BLOCK)))
            is_header = len(record.header) == forge.BLOCK and any(record.header)
            if not is_header or (size := record.number(_SIZE)) is None:
                break
            entry = _Entry(pending, record)
            if record.type not in _EXTENSIONS:
                said = entry.said.get(b"size", b"")[:20]
                size = 0 if record.type in _KINDS else int(said) if said.isdigit() else size
            record.data = stream.read(size)
            record.padding = bytes(stream.read(-size % forge.BLOCK))
            if record.type in _EXTENSIONS:
                pending.append(record)
            else:
                self._entries.append(entry)
                pending = []
        else:
            raise Tangled("it has too many headers")
        self._end = join(*_bytes_of(pending), record.header, stream.read())
        if (stream.rest or b"")[8:].lstrip(b"\0").startswith(b"\x1f\x8b"):
            raise Tangled("it has several gzip members")

    def members(self) -> Iterator[Member]:
        return (entry.member() for entry in self._entries)

    def files(self) -> Iterator[tuple[str, Content]]:
        for member in self.members():
            if member.kind == "file" and isinstance(member.name, bytes):
                yield member.name.decode(errors="replace"), member.data

    def move(self, move: Move) -> None:
        for entry in self._entries:
            entry.move(move)

    def behind(self, first: Sequence[Member]) -> bytes:
        """The archive again, with further members at its start."""
        records = [record for entry in self._entries for record in (*entry.extensions, entry.record)]
        content, stream = rope(forge.entries(first), *_bytes_of(records), self._end), self._stream
        if (rest := stream.rest) is None:
            if len(content) > 64 * MIB:
                raise Tangled("it is too large to hold in memory")
            compressor = zlib.compressobj(wbits=-15)
            return (
                self._gzip_header + compressor.compress(bytes(content)) + compressor.flush(zlib.Z_SYNC_FLUSH)
            )
        crc, size = struct.unpack("<II", rest[:8].ljust(8, b"\0"))
        size = (size - stream.size + len(content)) % 2**32
        trailer = struct.pack("<II", crc ^ stream.crc ^ crc32(content), size)
        return self._gzip_header + deflate(content) + trailer[: len(rest)] + rest[8:]


def _bytes_of(records: Sequence[_Record]) -> Iterator[Content]:
    return (part for record in records for part in (record.header, record.data, record.padding))


def _gzip_header_size(data: bytes) -> int:
    flags, size = data[3:4] or b"\0", 10
    if flags[0] & 4:
        size += 2 + int.from_bytes(data[size : size + 2], "little")
    for flag in (8, 16):  # The name and the comment.
        if flags[0] & flag:
            size = data.find(b"\0", size) + 1 or len(data)
    size += flags[0] & 2
    if size >= len(data):
        raise Tangled("it ends inside the gzip header")
    return size
