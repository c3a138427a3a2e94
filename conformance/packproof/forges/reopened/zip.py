"""A zip with one sound central directory. What its records say, true or false, is left as it is."""

import stat
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final

from packproof.forges import zip as forge
from packproof.model.content import Content
from packproof.model.members import Kind, Member

from .common import Inflater, Move, Tangled

_UNICODE_PATH: Final = 0x7075
_KINDS: Final[dict[int, Kind]] = {stat.S_IFLNK: "symlink", stat.S_IFCHR: "device", stat.S_IFBLK: "device"}


@dataclass
class _Header:
    """A local or a central one. From the flags to the two lengths, both have the same fields."""

    front: bytes
    flags: int
    method: int
    time: int
    crc: int
    packed_size: int
    size: int
    own: bytes
    name: bytes
    extra: bytes
    after: bytes = b""
    """The comment of a central header. For a local one, all the bytes up to the next."""

    @classmethod
    def at(cls, data: bytes, start: int, signature: bytes) -> "_Header":
        front, own = (6, 0) if signature == b"PK\3\4" else (8, 14)
        name = start + front + 24 + own
        if not data.startswith(signature, start) or name > len(data):
            raise Tangled("a header is not where the directory says")
        flags, method, time, crc, packed, size, *lengths = struct.unpack_from(
            "<HHIIIIHH", data, start + front
        )
        extra = name + lengths[0]
        if extra + lengths[1] > len(data):
            raise Tangled("a header runs past its end")
        parts = data[name - own : name], data[name:extra], data[extra : extra + lengths[1]]
        return cls(data[start : start + front], flags, method, time, crc, packed, size, *parts)

    def __bytes__(self) -> bytes:
        if max(len(self.name), len(self.extra)) > 0xFFFF:
            raise Tangled("a name would become too long")
        numbers = self.flags, self.method, self.time, self.crc, self.packed_size, self.size
        fixed = struct.pack("<HHIIIIHH", *numbers, len(self.name), len(self.extra))
        return b"".join([self.front, fixed, self.own, self.name, self.extra, self.after])

    @property
    def mode(self) -> int:
        return int.from_bytes(self.own[8:10], "little")

    def rename(self, move: Move) -> None:
        old, rest, self.extra = self.name, self.extra, b""
        self.name = move.name(old)
        while len(rest) >= 4 and (end := 4 + int.from_bytes(rest[2:4], "little")) <= len(rest):
            field, rest = rest[:end], rest[end:]
            if int.from_bytes(field[:2], "little") == _UNICODE_PATH and 9 <= end < 2**15:
                crc = int.from_bytes(field[5:9], "little") ^ zlib.crc32(old) ^ zlib.crc32(self.name)
                field = forge.extra(_UNICODE_PATH, field[4:5] + struct.pack("<I", crc) + move.name(field[9:]))
            self.extra += field
        self.extra += rest


class ReopenedZip:
    format = "zip"

    def __init__(self, data: bytes) -> None:
        end = data.rfind(b"PK\5\6")
        if end < 0 or end + 22 > len(data):
            raise Tangled("it has no end record")
        disks, here, count, size, start = struct.unpack_from("<IHHII", data, end + 4)
        if disks or here != count or start + size != end:
            raise Tangled("its end record is not a plain one")
        self._tail = data[end + 20 :]
        self._directory: list[tuple[_Header, int]] = []
        at = start
        while at < end:
            header = _Header.at(data, at, b"PK\1\2")
            at += len(bytes(header))
            header.after = data[at : at + int.from_bytes(header.own[:2], "little")]
            at += len(header.after)
            self._directory.append((header, int.from_bytes(header.own[10:], "little")))
        offsets = [*sorted({offset for _, offset in self._directory}), start]
        if at != end or count != len(self._directory) or offsets[0] or max(offsets) > start:
            raise Tangled("its directory does not describe the file in the plain way")
        self._locals: dict[int, _Header] = {}
        for offset, following in pairwise(offsets):
            record = data[offset:following]
            self._locals[offset] = header = _Header.at(record, 0, b"PK\3\4")
            header.after = record[len(bytes(header)) :]

    def members(self) -> Iterator[Member]:
        """Without their content."""
        for header, offset in self._directory:
            kind = _KINDS.get(stat.S_IFMT(header.mode), "folder" if header.name.endswith(b"/") else "file")
            is_plain_link = kind == "symlink" and header.size < 2**16 and not header.flags & forge.ENCRYPTED
            target = bytes(self._content(header, offset, 2**16)) if is_plain_link else b""
            yield Member(header.name, b"", kind, target, stat.S_IMODE(header.mode))

    def files(self) -> Iterator[tuple[str, Content]]:
        for header, offset in self._directory:
            name = header.name.decode("utf-8" if header.flags & forge.UTF8 else "cp437", "replace")
            if not name.endswith("/"):
                yield name.partition("\0")[0], self._content(header, offset, 2**33)

    def move(self, move: Move) -> None:
        for (header, offset), member in zip(self._directory, list(self.members()), strict=True):
            local = self._locals[offset]
            is_hiding = (
                header.packed_size > len(local.after) or b"PK\3\4" in local.after[header.packed_size :]
            )
            if is_hiding and move.name(local.name) != local.name:
                raise Tangled("it has entries that overlap or are not listed")
            old = bytes(member.target) if isinstance(member.target, bytes) else b""
            if (target := move.target(old, is_hard=False)) != old:
                if local.after != old:
                    raise Tangled("the target of a link is not stored plainly")
                local.after = target
                for each in (header, local):
                    each.crc ^= zlib.crc32(old) ^ zlib.crc32(target)
                    each.packed_size = each.size = len(target)
        for header in (*self._locals.values(), *(header for header, _ in self._directory)):
            header.rename(move)

    def behind(self, first: Sequence[Member]) -> bytes:
        """The archive again, with further members at its start."""
        records, directory, size = [], [], 0
        for entry in forge.entries(first, method=forge.STORED):
            directory.append(entry.central_record(size))
            records.append(entry.local_record())
            size += len(records[-1])
        offsets = {}
        for offset, header in self._locals.items():
            offsets[offset] = size
            records.append(bytes(header))
            size += len(records[-1])
        for header, offset in self._directory:
            header.own = header.own[:10] + struct.pack("<I", offsets[offset])
            directory.append(bytes(header))
        ending = forge.ending(len(directory), sum(map(len, directory)), size)
        return b"".join([*records, *directory, ending[:-2], self._tail])

    def _content(self, header: _Header, offset: int, most: int) -> Content:
        if header.method not in (forge.STORED, forge.DEFLATE) or header.flags & forge.ENCRYPTED:
            raise Tangled("an entry is encrypted, or neither stored nor deflated")
        packed = self._locals[offset].after
        if header.method == forge.STORED:
            return packed[: header.packed_size]
        if header.packed_size > len(packed):
            raise Tangled("it has entries that overlap")
        return Inflater(packed).read(most)
