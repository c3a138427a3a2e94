"""The adapter protocol, version 1: its words, and the checks on what an implementation says."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Final, Literal

from packproof.text import shortened

from .formats import FORMATS

VERSION: Final = 1

OK: Final = "Ok"
PASSPHRASE_REQUIRED: Final = "PassphraseRequired"
WRONG_PASSPHRASE: Final = "WrongPassphrase"
DAMAGED: Final = "Damaged"
NOT_AN_ARCHIVE: Final = "NotAnArchive"
UNSUPPORTED: Final = "Unsupported"
REFUSALS: Final = (PASSPHRASE_REQUIRED, WRONG_PASSPHRASE, DAMAGED, NOT_AN_ARCHIVE, UNSUPPORTED)
REFUSED: Final = "Refused"
"""All that an extractor's exit status can say. It is no part of the protocol."""


LEVEL_READ: Final = "level.read"
ARCHIVE_EXTRACT: Final = "archive.extract"
ARCHIVE_LIST: Final = "archive.list"
ARCHIVE_VALIDATE: Final = "archive.validate"
ARCHIVE_UPLOAD: Final = "archive.upload"
"""What `--http` is asked when only its status can be seen. It is no part of the protocol."""
FOLDERLESS_OPERATIONS: Final = (ARCHIVE_LIST, ARCHIVE_VALIDATE, ARCHIVE_UPLOAD)
"""They get the cases of archive.extract, and leave no output folder to look at."""
GEX_EXTRACT: Final = "gex.extract"
"""What `--extractor --formats gex` is asked. It is no part of the protocol."""
EXTRACTOR_OPERATIONS: Final = (ARCHIVE_EXTRACT, *FOLDERLESS_OPERATIONS, GEX_EXTRACT)
GENERAL_OPERATIONS: Final = (ARCHIVE_EXTRACT, *FOLDERLESS_OPERATIONS)
"""Those that a general archiver has, and so the only ones that a profile bears on."""
LIMITED_OPERATIONS: Final = (ARCHIVE_EXTRACT, ARCHIVE_LIST, LEVEL_READ, "gex.read", "dat.read")
"""Those in which each file of the output folder is one entry of the input."""
OPERATIONS: Final = (
    *(ARCHIVE_EXTRACT, LEVEL_READ, "level.sniff", "level.peek", "level.export"),
    *("ged.read", "ged.write", "gex.read", "gex.write", "gex.install", "dat.read", "dat.write"),
    *(ARCHIVE_LIST, ARCHIVE_VALIDATE),
)

PUBLISHED_LIMITS: Final = {"entries": 4096, "entry_bytes": 512 * 2**20, "total_bytes": 2**30}
RATIO: Final = "ratio"
"""A limit on how many times larger than the input its content may be. No request ever sets it."""
LIMIT_NAMES: Final = (*PUBLISHED_LIMITS, RATIO)
CONFIGURABLE: Final = "configurable"

Offer = Mapping[str, int | Literal["configurable"]]
"""For each limit that an implementation has: its fixed number, or that it takes one from the request."""


class ProtocolError(Exception):
    """The message says what to mend."""


@dataclass(frozen=True)
class Hello:
    name: str
    version: str
    ops: frozenset[str]
    formats: frozenset[str]
    limits: Offer


def parse_line(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise ProtocolError(
            f"stdout carried {shortened(repr(line.decode(errors='replace').strip()))}, which is not one JSON "
            "object on one line of UTF-8; print logs to stderr, and do not indent the JSON"
        )
    return message


def parse_hello(message: dict[str, Any]) -> Hello:
    if "error" in message:
        raise ProtocolError(str(message["error"]))
    if message.get("protocol") != VERSION:
        raise ProtocolError(f'the reply to hello needs "protocol":{VERSION}, and was {_shown(message)}')
    return Hello(
        name=str(message.get("name", "unnamed")),
        version=str(message.get("version", "")),
        ops=_words(message, "ops", OPERATIONS),
        formats=_words(message, "formats", FORMATS),
        limits=_offer(message.get("limits")),
    )


def check_reply(message: dict[str, Any], request_id: int) -> None:
    if message.get("id") != request_id:
        raise ProtocolError(
            f'the reply must repeat the request\'s "id":{request_id}, and was {_shown(message)}'
        )
    if message.get("error") is None and message.get("result") not in (OK, *REFUSALS):
        raise ProtocolError(
            f'"result" must be one of {OK}, {", ".join(REFUSALS)}; the reply was {_shown(message)}'
        )


def listed_files(reply: Mapping[str, Any]) -> list[tuple[str, int, str]]:
    """The name, size and hash of each file in an Ok reply to archive.list."""
    files = reply.get("files")
    for file in files if isinstance(files, list) else [files]:
        if not (
            isinstance(files, list)
            and isinstance(file, dict)
            and isinstance(file.get("name"), str)
            and type(file.get("size")) is int
            and re.fullmatch(r"[0-9a-fA-F]{64}", str(file.get("sha256")))
        ):
            raise ProtocolError(
                'an Ok reply to archive.list needs "files", a list of {"name","size","sha256"} '
                f"with the hash in hex, and had {_shown(file)}"
            )
    return [(file["name"], file["size"], file["sha256"].lower()) for file in reply["files"]]


def _shown(message: object) -> str:
    return shortened(json.dumps(message, default=repr), 200)


def _words(message: dict[str, Any], key: str, known: Collection[str]) -> frozenset[str]:
    words = message.get(key)
    choices = ", ".join(known)
    if not isinstance(words, list) or not words:
        raise ProtocolError(f'the reply to hello needs "{key}", a list of some of: {choices}')
    # A misspelt word would otherwise skip its cases and pass.
    if unknown := [word for word in words if word not in list(known)]:
        raise ProtocolError(f'"{key}" holds {_shown(unknown[0])}, which is none of: {choices}')
    return frozenset(words)


def _offer(limits: object) -> Offer:
    if limits is None:
        return {}
    if limits == CONFIGURABLE:
        return dict.fromkeys(PUBLISHED_LIMITS, CONFIGURABLE)
    if isinstance(limits, dict):
        numbers = {name: limits[name] for name in LIMIT_NAMES if limits.get(name) is not None}
        if numbers and all(type(number) is int and number > 0 for number in numbers.values()):
            return numbers
    names = ", ".join(LIMIT_NAMES)
    raise ProtocolError(
        f'"limits" must be "configurable" or give whole numbers for {names}; it was {_shown(limits)}'
    )
