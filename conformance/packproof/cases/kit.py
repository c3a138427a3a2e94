"""What the archive cases share: the plain level, the containers that it goes in, and common expectations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final, TypeVar

from ..case import register
from ..forges import gzip, openpgp, tar, zip
from ..forges.members import Member
from ..forges.rope import Content, noise
from ..forges.zipcipher import Aes
from ..protocol import DAMAGED, NOT_AN_ARCHIVE, REFUSALS, UNSUPPORTED, WRONG_PASSPHRASE
from ..site import Site
from ..trial import Expect, Files, Folder, Trial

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

UNSAFE: Final = (DAMAGED, UNSUPPORTED)
"""For limits, unsafe names and links, where the sources do not say which."""
BROKEN: Final = (DAMAGED, UNSUPPORTED, NOT_AN_ARCHIVE)
"""For damage to the structure, after which a reader may not know what it was given."""
TAMPERED: Final = (DAMAGED, WRONG_PASSPHRASE)
"""A failed MAC looks the same under a wrong key."""
HOSTILE: Final = Expect(refusals=UNSAFE, harmless=PLAIN)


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


def should_refuse(*tolerated: Files, results: Sequence[str] = BROKEN) -> Expect:
    return Expect(refusals=results, tolerated=tolerated)


def stays_inside(*readings: Files) -> Expect:
    """For a name that only a careless repair turns into an escape: it may be refused, or kept in any form."""
    return Expect(readings or [plus("payload")], REFUSALS, harmless=PLAIN, any_names=True)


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


@dataclass(frozen=True)
class Box:
    """A container that any list of members can be put in."""

    prefix: str
    format: str
    pack: Callable[[Site, Sequence[Member]], Content | Folder]
    name: Callable[[Site], str | None] = lambda _: None
    passphrase: str | None = None
    needs: tuple[str, ...] = ()

    def trial(self, site: Site, members: Sequence[Member], expect: Expect, **options: Any) -> Trial:
        return self.holding(site, self.pack(site, members), expect, **options)

    def holding(self, site: Site, input: Content | Folder, expect: Expect, **options: Any) -> Trial:
        usual: dict[str, Any] = {"name": self.name(site), "passphrase": self.passphrase}
        return Trial(input, expect, **usual | options)


def _zip(_: Site, members: Sequence[Member], **fields: Any) -> bytes:
    return zip.archive(zip.entries(members, **fields))


def _tar(_: Site, members: Sequence[Member]) -> bytes:
    return gzip.member(tar.archive(tar.entries(members)))


def _reads_only_zip(site: Site) -> bool:
    return "zip" in site.formats and "tar.gz" not in site.formats


def inner(site: Site, files: Sequence[Member] | None = None) -> bytes:
    """The archive that goes inside OpenPGP: a tar.gz, unless only zip is declared."""
    return (_zip if _reads_only_zip(site) else _tar)(site, members() if files is None else files)


ZIP: Final = Box("zip", "zip", _zip)
TAR: Final = Box("tar", "tar.gz", _tar)
FOLDER: Final = Box("folder", "folder", lambda _, members: Folder(members))
AES: Final = Box("aes", "zip-aes", partial(_zip, cipher=Aes(PASSPHRASE)), passphrase=PASSPHRASE)
PGP: Final = Box(
    "openpgp",
    "openpgp",
    lambda site, members: LOCK.message(openpgp.literal(inner(site, members))),
    lambda site: "level.zip.gpg" if _reads_only_zip(site) else None,
    PASSPHRASE,
)
PGP_ZIP: Final = Box(
    "openpgp.zip",
    "openpgp",
    lambda site, members: LOCK.message(openpgp.literal(_zip(site, members))),
    lambda _: "level.zip.gpg",
    PASSPHRASE,
    ("zip",),
)
BOTH: Final = (ZIP, TAR)
EVERY_ARCHIVE: Final = (ZIP, TAR, AES, PGP, PGP_ZIP)

BoxedT = TypeVar("BoxedT", bound=Callable[[Site, Box], Trial])


def boxed(
    name: str,
    requirement: str,
    boxes: Sequence[Box] = BOTH,
    *,
    twin: str | None = None,
    ops: Sequence[str] | None = None,
    repeat: bool = False,
) -> Callable[[BoxedT], BoxedT]:
    """Makes a case of the function in each box. Its id and its twin's get the box's prefix."""

    def decorate(build: BoxedT) -> BoxedT:
        for box in boxes:
            own_twin = twin or ("read.plain" if box is PGP_ZIP and name != "read.plain" else None)
            register(
                f"{box.prefix}.{name}",
                requirement,
                build.__doc__,
                build=partial(_build_in, build, box),
                format=box.format,
                ops=ops,
                twin=own_twin and f"{box.prefix}.{own_twin}",
                needs=box.needs,
                repeat=repeat or (box.passphrase is not None and box is not boxes[0]),
            )
        return build

    return decorate


def _build_in(build: Callable[[Site, Box], Trial], box: Box, site: Site) -> Trial:
    return build(site, box)
