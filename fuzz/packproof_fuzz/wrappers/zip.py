"""zip: deflate, CRCs, offsets, ZipCrypto and WinZip AES with its HMAC are all redone."""

import stat
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

from packproof.forges import zip
from packproof.forges.zipcipher import Aes, ZipCrypto, aes_ctr, aes_keys, zipcrypto
from packproof.model.members import Member

from ..targets import PASSPHRASE
from .records import MOST_RECORDS, Record, Unwrap, Unwrapped, inflated, little, number

_CENTRAL: Final = struct.Struct("<4xx1s2xH2s4s4xIIHHH4x4sI")
_AES_METHOD: Final = 99
_CIPHERS: Final = (None, (256, 2), (256, 1), (192, 2), (128, 2), (128, 1), "ZipCrypto")
_DESCRIPTORS: Final = ("", "4sIII", "III", "4sIQQ", "IQQ")
_PLAIN_FILE: Final[Record] = {
    **dict.fromkeys(("extra", "comment", "size", "packed_size", "crc", "offset", "local_name"), b""),
    **dict.fromkeys(("cipher", "descriptor", "zip64"), b"\0"),
    "method": b"\x08\0",
    "flags": b"\0\0",
    "host": b"\3",
    "stamp": b"\0\x60\x21\0",
    "attributes": little((stat.S_IFREG | 0o644) << 16, 4),
}
# ZipCrypto runs a byte at a time, and most entries are as they were in the last input.
_weak_cipher: Final = lru_cache(64)(zipcrypto)
_weak_seal: Final = lru_cache(64)(ZipCrypto(PASSPHRASE).seal)


class _CheapZipCrypto(ZipCrypto):
    def seal(self, data: bytes, seed: bytes, check_byte: int) -> bytes:
        return _weak_seal(data, seed, check_byte)


@dataclass(frozen=True)
class _CheapAes(Aes):
    """The salt follows from the entry's position and not its name, so its keys are derived once."""

    position: int = 0

    def seal(self, data: bytes, seed: bytes) -> bytes:
        return super().seal(data, bytes([self.position % 256]))


def unwrap(data: bytes, deeper: Unwrap | None = None) -> Unwrapped | None:
    records: list[Record] = []
    end = data.rfind(b"PK\5\6")
    start = number(data[end + 16 :], 4) if end >= 0 else 0
    position = data.find(b"PK\1\2", start if start < len(data) else 0)
    while 0 <= position <= len(data) - _CENTRAL.size and len(records) < MOST_RECORDS:
        record, position = _record(data, position)
        records.append(record)
        position = data.find(b"PK\1\2", position)
    ending = {"comment": data[end + 22 :] if end >= 0 else b"", "zip64": bytes([b"PK\6\7" in data[-200:]])}
    return Unwrapped("zip", [*records, ending], _wrap, deeper) if records else None


def _record(data: bytes, at: int) -> tuple[Record, int]:
    host, flags, method, stamp, packed_size, size, *lengths, attributes, offset = _CENTRAL.unpack_from(
        data, at
    )
    at += _CENTRAL.size
    name, extra, comment = (data[at + sum(lengths[:n]) : at + sum(lengths[: n + 1])] for n in range(3))
    extras = dict(_extras(extra))
    wide = iter(struct.unpack_from(f"<{len(extras.get(1, b'')) // 8}Q", extras.get(1, b"")))
    size, packed_size, offset = (next(wide, n) if n == zip.ONES else n for n in (size, packed_size, offset))
    start = (
        offset + 30 + number(data[offset + 26 : offset + 28], 2) + number(data[offset + 28 : offset + 30], 2)
    )
    packed, cipher = data[start : start + packed_size], 0
    if flags & zip.ENCRYPTED:
        aes = extras.get(0x9901, b"") if number(method, 2) == _AES_METHOD else b""
        packed, cipher = _decrypted(packed, aes)
        method = aes[5:7] or method
    whole = inflated(packed) if number(method, 2) == zip.DEFLATE else None
    content = whole[0] if whole else packed
    kept = b"".join(zip.extra(kind, body) for kind, body in extras.items() if kind not in (1, 0x9901))
    record = _PLAIN_FILE | {
        "name": name,
        "content": content,
        "extra": kept,
        "comment": comment,
        "method": method,
        "host": host,
        "stamp": stamp,
        "attributes": attributes,
        "cipher": bytes([cipher]),
        "flags": little(flags & ~(zip.ENCRYPTED | zip.HAS_DESCRIPTOR), 2),
        "descriptor": bytes([bool(flags & zip.HAS_DESCRIPTOR)]),
        "zip64": bytes([1 in extras]),
    }
    return record, at + sum(lengths)


def _extras(data: bytes) -> Iterator[tuple[int, bytes]]:
    while len(data) >= 4:
        end = 4 + number(data[2:4], 2)
        yield number(data, 2), data[4:end]
        data = data[end:]


def _decrypted(sealed: bytes, aes: bytes) -> tuple[bytes, int]:
    if not aes:
        return _weak_cipher(PASSPHRASE, sealed, decrypt=True)[12:], _CIPHERS.index("ZipCrypto")
    choice = 64 + 64 * number(aes[4:], 1), aes[0]
    index = _CIPHERS.index(choice) if choice in _CIPHERS else 1
    size = {1: 16, 2: 24}.get(number(aes[4:], 1), 32)
    return aes_ctr(aes_keys(PASSPHRASE, sealed[: size // 2], size)[:size], sealed[size // 2 + 2 : -10]), index


def _cipher(field: bytes, position: int) -> Aes | ZipCrypto | None:
    choice = _CIPHERS[number(field, 1) % len(_CIPHERS)]
    if isinstance(choice, tuple):
        return _CheapAes(PASSPHRASE, choice[0], choice[1], position=position)
    return _CheapZipCrypto(PASSPHRASE) if choice else None


def _entry(position: int, record: Record) -> zip.Entry:
    descriptor = _DESCRIPTORS[number(record["descriptor"], 1) % len(_DESCRIPTORS)]
    zip64 = bool(number(record["zip64"], 1) % 2)
    width = 8 if zip64 and "III" not in descriptor else 4
    both: dict[str, Any] = {key: number(record[key], width) for key in ("size", "packed_size") if record[key]}
    both |= {"time": number(record["stamp"], 2), "date": number(record["stamp"][2:], 2)}
    both |= {"crc": number(record["crc"], 4)} if record["crc"] else {}
    central: dict[str, Any] = {"offset": number(record["offset"], width)} if record["offset"] else {}
    return zip.Entry(
        record["name"][:4096],
        record["content"],
        number(record["method"], 2),
        flags=number(record["flags"], 2),
        attributes=number(record["attributes"], 4),
        host=number(record["host"], 1),
        extra=record["extra"][:4096],
        cipher=_cipher(record["cipher"], position),
        descriptor=descriptor,
        zip64=zip64,
        both=both,
        local={"name": record["local_name"][:4096]} if record["local_name"] else {},
        central=central | {"comment": record["comment"][:4096]},
    )


def _wrap(records: list[Record]) -> bytes:
    entries = [_entry(*pair) for pair in enumerate(record for record in records if "name" in record)]
    ending = next((record for record in records if "name" not in record), {"comment": b"", "zip64": b""})
    end64: zip.Fields | None = {} if number(ending["zip64"], 1) % 2 else None
    return zip.archive(entries, end={"comment": ending["comment"][:4096]}, end64=end64)


def record_of(member: Member) -> Record:
    """A zip has no hard links, so one becomes a symbolic link."""
    name = member.name if isinstance(member.name, bytes) else member.name.encode()
    entry = zip.from_member(Member("", member.data, member.kind.replace("hard", "sym"), member.target))  # type: ignore[arg-type]
    own = {"method": little(entry.method, 2), "attributes": little(entry.attributes, 4)}
    return _PLAIN_FILE | own | {"name": name, "content": bytes(entry.data)}


def member_of(record: Record) -> Member | None:
    """What the record holds, if it is written just as an everyday archiver would write it."""
    if "name" not in record or record["cipher"] not in (b"\0", b"\1"):
        return None
    name, content = record["name"], record["content"]
    usual = record | {"cipher": b"\0"}
    if name.endswith(b"/"):
        member = Member(name, kind="folder")
        return member if record == record_of(member) else None
    for member in (Member(name, content), Member(name, kind="symlink", target=content)):
        if usual in (record_of(member), record_of(member) | {"method": b"\0\0"}):
            return member
    return None
