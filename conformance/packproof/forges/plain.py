"""The plain level: four harmless files, to which a case adds the one thing that it is about."""

from typing import Any, Final

from packproof.model.content import Content, noise
from packproof.model.members import Member
from packproof.model.outcomes import Files

from . import gzip, openpgp, tar, zip

LEVEL: Final = (
    b'{"g":1,"v":{"resources":{"g":1,"v":{"textures":[],"fonts":[],'
    b'"audios":[{"auid":-1,"type":3,"src":[{"uri_type":1,"uri":"song.ogg"}]}]}}}}'
)
METADATA: Final = b'{"g":1,"v":{"name":[0,{"v":"Packproof"}],"logo":{"uri_type":1,"uri":"logo.png"}}}'
SONG: Final = noise(3000, "song")
PLAIN: Final[dict[str, Content]] = {
    "metadata.json": METADATA,
    "level.json": LEVEL,
    "logo.png": noise(700, "logo"),
    "song.ogg": SONG,
}
PAYLOAD: Final = b"Written by a Packproof case. It is plain text, and does nothing.\n"
OTHER: Final = b"A second Packproof payload, which differs from the first one....\n"
PASSPHRASE: Final = "open sesame 42"
LOCK: Final = openpgp.Lock(PASSPHRASE)


def members(files: Files = PLAIN) -> list[Member]:
    return [Member(name, data) for name, data in files.items()]


def around(*middle: Member) -> list[Member]:
    """The plain level with `middle` after its documents, so that ordinary entries come before and after."""
    plain = members()
    return [*plain[:2], *middle, *plain[2:]]


def plus(name: str, data: Content = PAYLOAD) -> dict[str, Content]:
    return PLAIN | {name: data}


def without(name: str) -> dict[str, Content]:
    return {other: data for other, data in PLAIN.items() if other != name}


def zipped(*middle: zip.Entry, each: dict[str, Any] | None = None, **options: Any) -> bytes:
    """The plain level as a zip, with `middle` after its documents. `each` overrides the plain entries."""
    plain = zip.entries(members(), **each or {})
    return zip.archive([*plain[:2], *middle, *plain[2:]], **options)


def tarred(*middle: Content, **fields: Any) -> Content:
    """The plain level as a bare tar, with `middle` after its documents."""
    plain = members()
    return tar.archive(tar.entries(plain[:2], **fields), *middle, tar.entries(plain[2:], **fields))


def tgz(*middle: Content, **fields: Any) -> bytes:
    return gzip.member(tarred(*middle, **fields))


def protected_level(document: bytes) -> list[Member]:
    message = LOCK.message(openpgp.compressed(openpgp.literal(document)))
    return members(without("level.json") | {"level.json.gpg": message})
