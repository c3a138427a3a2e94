"""A zip, record by record in the order of the file, as APPNOTE 4.3 lays them out."""

import hmac
import re
import struct
import zlib
from collections.abc import Mapping
from typing import Final

from packproof.forges.zipcipher import aes_ctr, aes_keys, zipcrypto
from packproof.model.content import MIB

from .fields import Cursor, Ended, shown
from .inflating import Inflated, inflated

_MOST_RECORDS: Final = 5000
_RECORD: Final = re.compile(b"PK(\3\4|\1\2|\5\6|\6\6|\6\7|\7\x08)")
_CRC: Final = "0x{:08x}"
_SHARED: Final = (
    *(("version needed", 2, "{}"), ("flags", 2, "0x{:04x}"), ("method", 2, "{}"), ("time", 2, "0x{:04x}")),
    *(("date", 2, "0x{:04x}"), ("CRC-32", 4, _CRC), ("compressed size", 4, "{}"), ("size", 4, "{}")),
    *(("name length", 2, "{}"), ("extra length", 2, "{}")),
)
_COUNTS: Final = (
    "disk",
    "directory's disk",
    "entries on this disk",
    "entries",
    "directory size",
    "directory offset",
)
_EXTRAS: Final = {
    0x0001: "zip64",
    0x000A: "NTFS",
    0x000D: "PKWARE Unix",
    0x5455: "timestamp",
    0x5855: "old Unix",
    0x6375: "Unicode comment",
    0x7075: "Unicode path",
    0x756E: "ASi Unix",
    0x7875: "owner",
    0x9901: "AES",
}


def dissect_zip(cursor: Cursor, passphrase: str | None) -> None:
    local: dict[int, dict[str, str]] = {}
    for _ in range(_MOST_RECORDS):
        if not (found := _RECORD.search(cursor.data, cursor.at)):
            return cursor.rest()
        if found.start() > cursor.at:
            cursor.begin("between records")
            cursor.take("stray bytes", found.start() - cursor.at)
        start, first = cursor.at, len(cursor.fields)
        try:
            if found[1] == b"\3\4":
                _local(cursor, passphrase)
                local[start] = {field.name: field.value for field in cursor.fields[first:]}
            else:
                _central(cursor, local) if found[1] == b"\1\2" else _other(cursor, found[1])
        except Ended:
            if not _RECORD.search(cursor.data, start + 4):
                return None
            cursor.at = start + 4
    return cursor.note("further records", "not shown")


def _extra_field(data: bytes) -> str:
    return f"length {int.from_bytes(data[2:4], 'little')}: {shown(data[4:])}"


def _header(cursor: Cursor, *own: tuple[str, int, str]) -> tuple[dict[str, int], dict[int, bytes]]:
    values = {name: cursor.number(name, size, style) for name, size, style in (*_SHARED, *own)}
    cursor.name_entry(cursor.take("name", values["name length"]))
    end, extras = cursor.at + values["extra length"], {}
    while cursor.at + 4 <= end and cursor.at + 4 <= len(cursor.data):
        id, size = struct.unpack_from("<HH", cursor.data, cursor.at)
        name = f"extra field 0x{id:04x}" + (f" ({_EXTRAS[id]})" if id in _EXTRAS else "")
        room = end - cursor.at - 4
        extras[id] = cursor.take(name, 4 + min(size, room), _extra_field)[4:]
        if size > room:
            cursor.expect(name, f"at most {room} bytes")
    if cursor.at < end:
        cursor.take("rest of the extra fields", end - cursor.at)
    return values, extras


def _local(cursor: Cursor, passphrase: str | None) -> None:
    cursor.begin("local header")
    cursor.take("signature", 4, bytes.hex)
    values, extras = _header(cursor)
    size, is_streamed = values["compressed size"], values["flags"] & 8
    if size == 0xFFFFFFFF and len(extras.get(1, b"")) >= 16:
        size = int.from_bytes(extras[1][8:16], "little")
    if is_streamed and not size:
        following = _RECORD.search(cursor.data, cursor.at)
        size = (following.start() if following else len(cursor.data)) - cursor.at
    start, method = cursor.at, values["method"]
    data = cursor.take("data", size)
    if values["flags"] & 1:
        aes = extras.get(0x9901, b"")
        data = _decrypted(cursor, start, data, aes, passphrase)
        method = int.from_bytes(aes[5:7], "little") if method == 99 else method
    if method not in (0, 8) or (values["flags"] & 1 and not passphrase):
        return
    content = inflated(data, most=4 * MIB) if method == 8 else Inflated(data, len(data))
    cursor.note("content", content.problem or shown(content.data), start)
    if content.problem:
        cursor.expect("content", "a whole deflate stream")
    elif not is_streamed:
        if values["CRC-32"] or values["method"] != 99:
            cursor.expect("CRC-32", _CRC.format(zlib.crc32(content.data)))
        if values["size"] != 0xFFFFFFFF:
            cursor.expect("size", str(len(content.data)))


def _decrypted(cursor: Cursor, start: int, data: bytes, aes: bytes, passphrase: str | None) -> bytes:
    if len(aes) < 7 or aes[4] not in (1, 2, 3):
        return zipcrypto(passphrase, data[:MIB], decrypt=True)[12:] if passphrase else b""
    key_size = 8 + 8 * aes[4]
    salt, body = data[: key_size // 2], data[key_size // 2 + 2 : -10]
    cursor.note("salt", salt.hex(), start)
    cursor.note("passphrase verifier", data[len(salt) : len(salt) + 2].hex(), start + len(salt))
    cursor.note("HMAC", data[-10:].hex(), start + len(data) - 10)
    if not passphrase:
        return b""
    keys = aes_keys(passphrase, salt, key_size)
    cursor.expect("passphrase verifier", keys[-2:].hex())
    cursor.expect("HMAC", hmac.digest(keys[key_size:-2], body, "sha1")[:10].hex())
    return aes_ctr(keys[:key_size], body)


def _central(cursor: Cursor, local: Mapping[int, Mapping[str, str]]) -> None:
    cursor.begin("central header")
    cursor.take("signature", 4, bytes.hex)
    cursor.number("version made by", 1)
    cursor.number("host system", 1)
    own = ("comment length", 2, "{}"), ("disk", 2, "{}"), ("internal attributes", 2, "{}")
    more = ("DOS attributes", 2, "0x{:04x}"), ("Unix mode", 2, "0o{:o}"), ("local header offset", 4, "{}")
    values, _ = _header(cursor, *own, *more)
    cursor.take("comment", values["comment length"])
    other = local.get(values["local header offset"], {})
    for name in ("name", "flags", "method", "CRC-32", "size", "compressed size"):
        if (
            other.get(name, "0") not in ("0", _CRC.format(0), str(0xFFFFFFFF))
            and values.get(name) != 0xFFFFFFFF
        ):
            cursor.expect(name, other[name])


def _other(cursor: Cursor, signature: bytes) -> None:
    names = {b"\5\6": "end record", b"\6\6": "zip64 end record", b"\6\7": "zip64 locator"}
    cursor.begin(names.get(signature, "data descriptor"), "" if signature in names else cursor.entry)
    cursor.take("signature", 4, bytes.hex)
    if signature == b"\5\6":
        layout = [*zip(_COUNTS, (2, 2, 2, 2, 4, 4), strict=True), ("comment length", 2)]
    elif signature == b"\6\6":
        layout = [("record size", 8), ("version made by", 2), ("version needed", 2)]
        layout += zip(_COUNTS, (4, 4, 8, 8, 8, 8), strict=True)
    elif signature == b"\6\7":
        layout = [("disk", 4), ("zip64 end record offset", 8), ("disks", 4)]
    else:
        width = 4 if cursor.data[cursor.at + 12 : cursor.at + 14] == b"PK" else 8
        layout = [("CRC-32", 4), ("compressed size", width), ("size", width)]
    values = {name: cursor.number(name, size, _CRC if name == "CRC-32" else "{}") for name, size in layout}
    if values.get("comment length"):
        cursor.take("comment", values["comment length"])
