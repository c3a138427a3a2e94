"""gzip members (RFC 1952), and the blocks of a tar (POSIX pax)."""

import re
import zlib
from contextlib import suppress
from typing import Final

from packproof.model.content import MIB
from packproof.text import shortened

from .fields import Cursor, Ended, shown
from .inflating import MOST_BYTES, inflated

_MOST_RECORDS: Final = 5000
_HEADER: Final = {
    "name": 100,
    "mode": 8,
    "uid": 8,
    "gid": 8,
    "size": 12,
    "time": 12,
    "checksum": 8,
    "type": 1,
    "link target": 100,
    "magic": 8,
    "user": 32,
    "group": 32,
    "device major": 8,
    "device minor": 8,
    "prefix": 155,
    "padding": 12,
}
_EXTENSIONS: Final = {
    b"x": "pax header",
    b"g": "global pax header",
    b"L": "GNU long name",
    b"K": "GNU long link",
}


def dissect_gzip(cursor: Cursor) -> bytes:
    """Returns as much of the content as can be had."""
    content = b""
    with suppress(Ended):
        for _ in range(_MOST_RECORDS):
            if not cursor.data.startswith(b"\x1f\x8b", cursor.at):
                cursor.rest()
                break
            cursor.begin("gzip member")
            cursor.take("magic", 2, bytes.hex)
            cursor.number("method", 1)
            flags = cursor.number("flags", 1, "0x{:02x}")
            for name, size in (("time", 4), ("extra flags", 1), ("system", 1)):
                cursor.number(name, size)
            if flags & 4:
                cursor.take("extra field", cursor.number("extra length", 2))
            for name in [name for name, bit in (("file name", 8), ("comment", 16)) if flags & bit]:
                cursor.take(
                    name, (cursor.data.find(b"\0", cursor.at) + 1 or len(cursor.data) + 1) - cursor.at
                )
            if flags & 2:
                cursor.number("header CRC", 2, "0x{:04x}")
            member = inflated(cursor.data[cursor.at :], most=MOST_BYTES - len(content))
            content += member.data
            cursor.take("compressed data", member.used, lambda data: f"{len(data)} bytes")
            if member.problem:
                cursor.note("content", member.problem)
                if len(content) <= MOST_BYTES:
                    cursor.expect("content", "a whole deflate stream")
                break
            cursor.number("CRC-32", 4, "0x{:08x}")
            cursor.expect("CRC-32", f"0x{zlib.crc32(member.data):08x}")
            cursor.number("size", 4)
            cursor.expect("size", str(len(member.data)))
    return content


def dissect_tar(cursor: Cursor) -> None:
    overrides: dict[bytes, bytes] = {}
    for _ in range(_MOST_RECORDS):
        zeros = re.compile(rb"\0*").match(cursor.data, cursor.at)
        if zeros and (size := len(zeros[0]) // 512 * 512):
            cursor.begin("end of the tar")
            cursor.take("zero blocks", size, lambda data: str(len(data) // 512))
        if cursor.at >= len(cursor.data):
            return
        block = cursor.data[cursor.at : cursor.at + 512]
        kind = block[156:157]
        cursor.begin(_EXTENSIONS.get(kind, "tar header"))
        prefix = block[345:500].partition(b"\0")[0] if block[257:263] == b"ustar\0" else b""
        own_name = b"/".join(filter(None, (prefix, block[:100].partition(b"\0")[0])))
        cursor.name_entry(b"" if kind in _EXTENSIONS else overrides.get(b"path", own_name))
        values = {name: cursor.take(name, size, _text) for name, size in _HEADER.items()}
        if _number(values["checksum"]) != (total := sum(block) - sum(values["checksum"]) + 8 * 32):
            cursor.expect("checksum", f"'{total:06o}'")
        size = _number(values["size"])
        if kind not in _EXTENSIONS:
            size = int(text) if (text := overrides.get(b"size", b"")).isdigit() and len(text) < 20 else size
            overrides = {}
        start = cursor.at
        data = cursor.take("data", size) if size > 0 and kind not in b"125" else b""
        if kind == b"L":
            overrides[b"path"] = data.partition(b"\0")[0]
        for record in re.finditer(rb"\d+ ([^=\n]+)=(.*)\n", data[:MIB] if kind in (b"x", b"g") else b""):
            cursor.note(
                f"record {shortened(record[1].decode(errors='replace'), 40)}",
                shown(record[2]),
                start + record.start(),
            )
            overrides[record[1]] = record[2]
        cursor.at += -len(data) % 512
    cursor.note("further records", "not shown")


def _text(field: bytes) -> str:
    return shown(field.rstrip(b"\0"))


def _number(field: bytes) -> int:
    if field[0] & 0x80:
        return int.from_bytes(bytes([field[0] & 0x7F]) + field[1:]) if field[0] < 0xC0 else -1
    digits = re.match(rb"[ \0]*([0-7]*)", field)
    return int(digits[1] or b"0", 8) if digits else 0
