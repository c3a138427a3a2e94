"""gzip, whose CRC and length are redone, and tar, whose sizes, pax lengths and checksums are."""

import re
import zlib
from typing import Final

from packproof.forges import tar
from packproof.forges.compression import deflate
from packproof.model.members import Member

from .records import MOST_BYTES, MOST_RECORDS, Record, Unwrap, Unwrapped, inflated, little

PLAIN_GZIP_HEADER: Final = b"\x1f\x8b\x08\0\0\0\0\0\0\3"
WIDTHS: Final = {
    "name": 100,
    "mode": 8,
    "uid": 8,
    "gid": 8,
    "octal_size": 12,
    "mtime": 12,
    "checksum": 8,
    "type": 1,
    "target": 100,
    "magic": 8,
    "user": 32,
    "group": 32,
    "major": 8,
    "minor": 8,
    "prefix": 167,
}
_KINDS: Final = {b"0": "file", b"1": "hardlink", b"2": "symlink", b"5": "folder"}
_WITHOUT_DATA: Final = (b"1", b"2", b"5")


def unwrap_gzip(data: bytes, deeper: Unwrap) -> Unwrapped | None:
    """Several members become one."""
    header, inner = data[: _header_size(data)], b""
    while data.startswith(b"\x1f\x8b") and (member := inflated(data[_header_size(data) :])):
        inner, data = (inner + member[0])[:MOST_BYTES], member[1][8:]
    record = {"gzip_header": header, "inner": inner, "crc": b""}
    return Unwrapped("gzip", [record], _wrap_gzip, deeper) if inner else None


def _header_size(data: bytes) -> int:
    flags, size = int.from_bytes(data[3:4]), 10
    if flags & 4:
        size += 2 + int.from_bytes(data[10:12], "little")
    for flag in (8, 16):
        if flags & flag:
            size = data.find(b"\0", size) + 1 or len(data)
    return size + (flags & 2)


def _wrap_gzip(records: list[Record]) -> bytes:
    return b"".join(
        record["gzip_header"]
        + deflate(record["inner"])
        + (record["crc"][:4] or little(zlib.crc32(record["inner"]), 4)).ljust(4, b"\0")
        + little(len(record["inner"]), 4)
        for record in records
    )


def unwrap(data: bytes, deeper: Unwrap | None = None) -> Unwrapped | None:
    records: list[Record] = []
    position = 0
    while len(records) < MOST_RECORDS and data[position : position + tar.BLOCK].strip(b"\0"):
        record = _fields(data[position : position + tar.BLOCK])
        stated = re.match(rb" *([0-7]+)", record["octal_size"])
        size = int(stated[1], 8) if stated and record["type"] not in _WITHOUT_DATA else 0
        content = data[position + tar.BLOCK : position + tar.BLOCK + size]
        if record["octal_size"] == b"%011o" % len(content):
            record["octal_size"] = b""
        keys = re.sub(rb"(?m)^[0-9]+ ", b"", content)
        is_pax = record["type"] in (b"x", b"g") and _with_lengths(keys) == content
        records.append(record | ({"pax": keys} if is_pax else {"content": content}))
        position += tar.BLOCK + size + -size % tar.BLOCK
    return Unwrapped("tar", records, _wrap, deeper) if records else None


def _fields(header: bytes) -> Record:
    record, position = {}, 0
    for key, width in WIDTHS.items():
        record[key] = header[position : position + width].rstrip(b"\0")
        position += width
    return record | {"checksum": b""}


def _with_lengths(keys: bytes) -> bytes:
    lines = [b" " + line + b"\n" for line in keys.split(b"\n") if line]
    return b"".join(b"%d%s" % (len(line) + len(str(len(line) + len(str(len(line))))), line) for line in lines)


def _entry(record: Record) -> bytes:
    content = _with_lengths(record["pax"]) if "pax" in record else record["content"]
    filled = record | {"octal_size": record["octal_size"] or b"%011o" % len(content), "checksum": b" " * 8}
    header = b"".join(filled[key][:width].ljust(width, b"\0") for key, width in WIDTHS.items())
    checksum = (record["checksum"] or b"%06o\0 " % sum(header))[:8].ljust(8, b"\0")
    long_name = tar.long_name(record["name"]) if len(record["name"]) > 100 else b""
    return b"".join(map(bytes, (long_name, header[:148], checksum, header[156:], tar.padded(content))))


def _wrap(records: list[Record]) -> bytes:
    return bytes(tar.archive(*map(_entry, records)))


def record_of(member: Member) -> Record:
    return _fields(bytes(tar.from_member(member))) | {"octal_size": b"", "content": bytes(member.data)}


def member_of(record: Record) -> Member | None:
    """What the record holds, if it is written just as an everyday archiver would write it."""
    kind = _KINDS.get(record["type"])
    if kind is None or "content" not in record or (kind != "file" and record["content"]):
        return None
    target = record["target"] if kind.endswith("link") else b""
    member = Member(record["name"], record["content"], kind, target)  # type: ignore[arg-type]
    return member if record_of(member) == record else None
