"""GMKrypt, and beneath it a description and zlib blocks, whose counts, lengths and Adler-32s are redone."""

import zlib
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, Final

from packproof.forges import gamemaker as forge
from packproof_reference import Refusal
from packproof_reference.gamemaker import cipher, ged, package_to_json
from packproof_reference.streams import Reader

from .records import MOST_RECORDS, Record, Unwrap, Unwrapped, inflated, little, number

# A record is told by a field that only its kind has.
_BLANKS: Final = {
    "author": forge.package(files=[]),
    "file_name": forge.file(),
    "argc": forge.function(),
    "value": forge.constant(),
}
TEXT_FIELDS: Final = (
    *(key for blank in _BLANKS.values() for key, value in blank.items() if isinstance(value, str)),
    "uses",
)
_table: Final = lru_cache(256)(cipher.table)


def unwrap_gex(data: bytes) -> Unwrapped | None:
    return _unwrap_cipher(data, 8, partial(unwrap_ged, blocks=True))


def unwrap_dat(data: bytes) -> Unwrapped | None:
    return _unwrap_cipher(data, 0, _unwrap_blocks)


def _unwrap_cipher(data: bytes, start: int, deeper: Unwrap) -> Unwrapped | None:
    seed, body = data[start : start + 4], data[start + 4 :]
    inverse = bytes.maketrans(_table(number(seed, 4)), bytes(range(256)))
    record = {"start": data[:start], "seed": seed, "inner": body[:1] + body[1:].translate(inverse)}
    return Unwrapped("gmkrypt", [record], _wrap_cipher, deeper) if body else None


def _wrap_cipher(records: list[Record]) -> bytes:
    parts = []
    for record in records:
        seed, body = number(record["seed"], 4), record["inner"]
        parts += [record["start"], little(seed, 4), body[:1], body[1:].translate(_table(seed))]
    return b"".join(parts)


def _payloads(data: bytes) -> Iterator[bytes]:
    while len(data) > 4:
        stream, data = data[4 : 4 + number(data, 4)], data[4 + number(data, 4) :]
        whole = inflated(stream[2:])
        yield whole[0] if whole else stream


def _block(payload: bytes) -> bytes:
    stream = zlib.compress(payload)
    return little(len(stream), 4) + stream


def _unwrap_blocks(data: bytes) -> Unwrapped | None:
    records = [{"content": payload} for payload in _payloads(data)][:MOST_RECORDS]
    return Unwrapped("blocks", records, _wrap_blocks) if records else None


def _wrap_blocks(records: list[Record]) -> bytes:
    return b"".join(_block(record["content"]) for record in records)


def unwrap_ged(data: bytes, *, blocks: bool = False) -> Unwrapped | None:
    """With `blocks`, the package's record holds the help as its content, and each file's its payload."""
    source = Reader([data])
    try:
        package = package_to_json(ged.parse(source), "latin-1")
    except Refusal:
        return None
    payloads = _payloads(data[source.offset :])

    def content(is_stored: object) -> Record:
        return {"content": next(payloads, b"") if is_stored else b"Help"} if blocks else {}

    records = [_record(package) | content(package["help_file"])]
    for file in package["files"]:
        records += [_record(file) | content(True), *map(_record, file["functions"] + file["constants"])]
    return Unwrapped("description", records, partial(_wrap_ged, blocks=blocks))


def _record(fields: dict[str, Any]) -> Record:
    record = {}
    for key, value in fields.items():
        if isinstance(value, int):
            record[key] = little(value, 4)
        elif isinstance(value, str):
            record[key] = value.encode("latin-1")
        elif key == "argument_types":
            record[key] = b"".join(little(item, 4) for item in value)
        elif key == "uses":
            record[key] = "\n".join(value).encode("latin-1")
    return record


def _fields(record: Record) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, blank in next(blank for mark, blank in _BLANKS.items() if mark in record).items():
        if isinstance(blank, int):
            fields[key] = number(record[key], 4)
        elif isinstance(blank, str):
            fields[key] = record[key].decode("latin-1")
        elif key == "argument_types":
            fields[key] = [number(record[key][4 * slot :], 4) for slot in range(len(blank))]
        else:
            fields[key] = record[key].decode("latin-1").split("\n") if record.get(key) else []
    return fields


def _wrap_ged(records: list[Record], *, blocks: bool) -> bytes:
    top = next((record for record in records if "author" in record), _record(_BLANKS["author"]))
    package = _fields(top)
    payloads = [top.get("content", b"")] if package["help_file"] else []
    for record in records:
        if "file_name" in record:
            package["files"].append(_fields(record))
            payloads.append(record.get("content", b""))
        elif "author" not in record and package["files"]:
            package["files"][-1]["functions" if "argc" in record else "constants"].append(_fields(record))
    return bytes(forge.ged(package)) + b"".join(map(_block, payloads if blocks else ()))
