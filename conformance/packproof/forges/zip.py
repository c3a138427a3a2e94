"""zip entries and archives. Any field can be overridden in the local header, the central one or both."""

import stat
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final

from packproof.model.content import Content
from packproof.model.members import Member, Name, encoded, path_bytes

from .compression import crc32, deflate
from .zipcipher import Aes, ZipCrypto

ONES: Final = 0xFFFFFFFF
STORED, DEFLATE = 0, 8
DOS, UNIX = 0, 3
ENCRYPTED, HAS_DESCRIPTOR, UTF8 = 1, 8, 0x800
_MODES: Final = {
    "file": stat.S_IFREG,
    "folder": stat.S_IFDIR,
    "symlink": stat.S_IFLNK,
    "fifo": stat.S_IFIFO,
    "device": stat.S_IFCHR,
}
_TIME, _DATE = 0x6000, 0x0021

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    name: Name
    data: Content = b""
    method: int = DEFLATE
    packed: bytes | None = None
    """The compressed bytes, where they are not `data` under `method`."""
    flags: int = 0
    """Added to those that follow from the other fields. A `str` name that is not ASCII is flagged UTF-8."""
    attributes: int = (stat.S_IFREG | 0o644) << 16
    host: int = UNIX
    extra: bytes = b""
    cipher: Aes | ZipCrypto | None = None
    descriptor: str = ""
    """The struct layout of a data descriptor: "III" or "IQQ", with "4s" in front for a signature."""
    zip64: bool = False
    both: Fields = field(default_factory=dict)
    local: Fields = field(default_factory=dict)
    central: Fields = field(default_factory=dict)
    described: Fields = field(default_factory=dict)
    """Overrides for the descriptor."""
    after: bytes = b""
    """Bytes that follow the entry and belong to nothing."""
    listed: bool = True
    present: bool = True

    @cached_property
    def _crc(self) -> int:
        return 0 if isinstance(self.cipher, Aes) and self.cipher.version == 2 else crc32(self.data)

    @cached_property
    def body(self) -> bytes:
        packed = self.packed
        if packed is None:
            packed = deflate(self.data) if self.method == DEFLATE else bytes(self.data)
        if isinstance(self.cipher, ZipCrypto):
            return self.cipher.seal(
                packed, encoded(self.name), _TIME >> 8 if self.descriptor else self._crc >> 24
            )
        return self.cipher.seal(packed, encoded(self.name)) if self.cipher else packed

    @cached_property
    def fields(self) -> dict[str, Any]:
        aes = self.cipher if isinstance(self.cipher, Aes) else None
        flags = self.flags | ENCRYPTED * bool(self.cipher) | HAS_DESCRIPTOR * bool(self.descriptor)
        return {
            "name": self.name,
            "version": 51 if aes else 45 if self.zip64 else 20,
            "flags": flags | UTF8 * (isinstance(self.name, str) and not self.name.isascii()),
            "method": 99 if aes else self.method,
            "time": _TIME,
            "date": _DATE,
            "crc": self._crc,
            "packed_size": len(self.body),
            "size": len(self.data),
            "extra": self.extra + (aes.extra(self.method) if aes else b""),
            **self.both,
        }

    def local_record(self) -> bytes:
        deferred = {"crc": 0, "packed_size": 0, "size": 0} if self.descriptor else {}
        header = self._header(b"PK\3\4", self.fields | deferred | dict(self.local), ("size", "packed_size"))
        if not self.descriptor:
            return b"".join([*header, self.body, self.after])
        told = self.fields | dict(self.described)
        values = [b"PK\7\x08"] * ("s" in self.descriptor) + [told["crc"], told["packed_size"], told["size"]]
        return b"".join([*header, self.body, struct.pack("<" + self.descriptor, *values), self.after])

    def central_record(self, offset: int) -> bytes:
        fields = {"offset": offset, "comment": b"", "disk": 0, **self.fields, **self.central}
        signature, shared, variable = self._header(b"PK\1\2", fields, ("size", "packed_size", "offset"))
        own = struct.pack(
            "<HHHII",
            fields.get("comment_size", len(fields["comment"])),
            fields["disk"],
            0,
            self.attributes,
            ONES if self.zip64 else fields["offset"],
        )
        return b"".join([signature, bytes([30, self.host]), shared, own, variable, fields["comment"]])

    def _header(
        self, signature: bytes, fields: dict[str, Any], wide: Sequence[str]
    ) -> tuple[bytes, bytes, bytes]:
        """The signature, the fixed fields that both headers share, and the name with the extras."""
        is_link = stat.S_ISLNK(self.attributes >> 16)
        name, extras = path_bytes(fields["name"], bytes(self.data) if is_link else ""), fields["extra"]
        if self.zip64:
            extras = zip64_extra(*(fields[key] for key in wide)) + extras
            fields = fields | {"size": ONES, "packed_size": ONES}
        values = [
            fields[key]
            for key in ("version", "flags", "method", "time", "date", "crc", "packed_size", "size")
        ]
        lengths = fields.get("name_size", len(name)), fields.get("extra_size", len(extras))
        return (
            fields.get("signature", signature),
            struct.pack("<HHHHHIIIHH", *values, *lengths),
            name + extras,
        )


def extra(kind: int, body: bytes) -> bytes:
    return struct.pack("<HH", kind, len(body)) + body


def zip64_extra(*values: int) -> bytes:
    return extra(1, struct.pack(f"<{len(values)}Q", *values))


def unicode_path(header_name: Name, name: Name) -> bytes:
    return extra(0x7075, struct.pack("<BI", 1, zlib.crc32(encoded(header_name))) + path_bytes(name))


def from_member(member: Member, **fields: Any) -> Entry:
    attributes = (_MODES[member.kind] | member.permissions) << 16
    if member.kind == "folder":
        name = str(member.name).removesuffix("/") + "/"
        return Entry(name, method=STORED, attributes=attributes | 0x10)
    data = encoded(member.target) if member.kind == "symlink" else member.data
    method = DEFLATE if member.kind == "file" and len(data) else STORED
    own: dict[str, Any] = {"name": member.name, "data": data, "method": method, "attributes": attributes}
    return Entry(**own | fields)


def entries(members: Iterable[Member], **fields: Any) -> list[Entry]:
    """`fields` apply to every entry but folders."""
    return [from_member(member, **fields) for member in members]


def archive(
    entries: Sequence[Entry],
    *,
    prefix: bytes = b"",
    base: int | None = None,
    reverse_directory: bool = False,
    end: Fields | None = None,
    end64: Fields | None = None,
) -> bytes:
    """Offsets count the first entry as standing at `base`: by default where it is, after `prefix`."""
    offset = len(prefix) if base is None else base
    records, directory = [], []
    for entry in entries:
        if entry.listed:
            directory.append(entry.central_record(offset))
        if entry.present:
            records.append(entry.local_record())
            offset += len(records[-1])
    listing = b"".join(reversed(directory) if reverse_directory else directory)
    return b"".join([prefix, *records, listing, ending(len(directory), len(listing), offset, end, end64)])


def ending(
    count: int, size: int, offset: int, end: Fields | None = None, end64: Fields | None = None
) -> bytes:
    """The end record, after the zip64 records if `end64` is given or the count needs them."""
    true: dict[str, Any] = {
        "disk": 0,
        "start_disk": 0,
        "count_here": count,
        "count": count,
        "size": size,
        "offset": offset,
    }
    classic: dict[str, Any] = (
        true
        | {"count_here": min(count, 0xFFFF), "count": min(count, 0xFFFF), "comment": b""}
        | dict(end or {})
    )
    comment: bytes = classic["comment"]
    length = classic.get("comment_size", len(comment))
    record = struct.pack("<4sHHHHIIH", b"PK\5\6", *(classic[key] for key in true), length) + comment
    if end64 is None and count <= 0xFFFF:
        return record
    wide: dict[str, Any] = (
        true | {"made_by": 45, "extensible": b"", "located_at": offset + size, "disks": 1} | dict(end64 or {})
    )
    extensible: bytes = wide["extensible"]
    record64 = struct.pack(
        "<4sQHHIIQQQQ", b"PK\6\6", 44 + len(extensible), wide["made_by"], 45, *(wide[key] for key in true)
    )
    return (
        record64
        + extensible
        + struct.pack("<4sIQI", b"PK\6\7", 0, wide["located_at"], wide["disks"])
        + record
    )
