"""Reading only the metadata."""

from collections.abc import Callable, Sequence

from ..case import case
from ..forges import gzip, zip
from ..forges.members import Member, folder, symlink
from ..forges.rope import crc32, deflate, filler, flipped, noise
from ..protocol import DAMAGED, NOT_AN_ARCHIVE, PASSPHRASE_REQUIRED, UNSUPPORTED
from ..site import DECOY, Site, Skip
from ..trial import Expect, Trial, opens, refused
from .bombs import bomb, bulk
from .kit import (
    AES,
    BOTH,
    BROKEN,
    METADATA,
    OTHER,
    PAYLOAD,
    PGP,
    PLAIN,
    TAR,
    UNSAFE,
    ZIP,
    Box,
    BoxedT,
    boxed,
    members,
    plus,
    should_refuse,
    tarred,
    without,
    zipped,
)
from .level import BLOB, SIDECAR
from .limits import counting
from .recognition import PNG, SEVEN_ZIP

_PEEK = ["level.peek"]
CARD = {"metadata.json": METADATA}
_REST = without("metadata.json")


def peeking(
    name: str, requirement: str, boxes: Sequence[Box] = BOTH, twin: str | None = None
) -> Callable[[BoxedT], BoxedT]:
    return boxed(f"peek.{name}", requirement, boxes, ops=_PEEK, twin=twin)


@case("zip.peek.plain", "PEEK-1", ops=_PEEK, probe=True)
def plain_zip(site: Site) -> Trial:
    """A card needs the metadata and nothing else."""
    return ZIP.trial(site, members(), opens(CARD))


@case("tar.peek.plain", "PEEK-1", ops=_PEEK, probe=True)
def plain_tar(site: Site) -> Trial:
    """The game writes the metadata first, so that a peek can stop early."""
    return TAR.trial(site, members(), opens(CARD))


@peeking("last", "PEEK-1")
def last(site: Site, box: Box) -> Trial:
    """In an archive packed by hand the metadata can come after all the media."""
    return box.trial(site, members(_REST | {"long.ogg": noise(300_000)} | CARD), opens(CARD))


@peeking("after-many", "PEEK-1")
def after_many(site: Site, box: Box) -> Trial:
    """A search that gives up early reports a level with many files as one with no metadata."""
    files = _REST | {f"{number}.txt": b"1" for number in range(1100)} | CARD
    if len(files) > site.in_force({}).get("entries", len(files)):
        raise Skip("the file is beyond the stated limit on entries")
    return box.trial(site, members(files), opens(CARD))


@peeking("blob", "PEEK-1")
def blob(site: Site, box: Box) -> Trial:
    """The metadata may be binary."""
    return box.trial(site, members(_REST | {"metadata.blob": BLOB}), opens({"metadata.blob": BLOB}))


@peeking("protected", "PEEK-1", (AES, PGP))
def protected(site: Site, box: Box) -> Trial:
    """A catalogue shows a lock on a protected level, and must not call it damaged."""
    return box.trial(site, members(), refused(PASSPHRASE_REQUIRED), passphrase=None)


@peeking("seven-zip", "PEEK-1", [ZIP])
def seven_zip(site: Site, box: Box) -> Trial:
    """A peek names 7z as a read does."""
    return Trial(SEVEN_ZIP, refused(UNSUPPORTED))


@peeking("no-archive", "PEEK-1", [ZIP])
def no_archive(site: Site, box: Box) -> Trial:
    """A peek at something else is not a level with no metadata."""
    return Trial(PNG, refused(NOT_AN_ARCHIVE))


@peeking("at-limit", "PEEK-2")
def at_limit(site: Site, box: Box) -> Trial:
    """Metadata of exactly the entry limit is given."""
    limit = _small_limit(site)
    card = {"metadata.json": noise(limit)}
    return box.trial(site, members(PLAIN | card), opens(card), limits={"entry_bytes": limit})


@peeking("over-limit", "PEEK-2", twin="peek.at-limit")
def over_limit(site: Site, box: Box) -> Trial:
    """A peek runs on every upload, so it needs the entry limit as much as a read does."""
    limit = _small_limit(site)
    return box.trial(
        site,
        members(plus("metadata.json", noise(limit + 1))),
        refused(*UNSAFE),
        limits={"entry_bytes": limit},
    )


@peeking("over-total", "PEEK-3", twin="peek.at-limit")
def over_total(site: Site, box: Box) -> Trial:
    """Where the total is below the entry limit, it is the total that bounds the metadata."""
    if (limit := site.limit("total_bytes", 70_001)) > 2**20:
        raise Skip("a peek may keep a lower limit of its own")
    entries = members(plus("metadata.json", noise(limit + 1)))
    expect = should_refuse({"metadata.json": noise(limit + 1)}, results=UNSAFE)
    return box.trial(site, entries, expect, limits={"total_bytes": limit})


@peeking("blob-over-limit", "PEEK-2", twin="peek.blob")
def blob_over_limit(site: Site, box: Box) -> Trial:
    """The fall-back to binary metadata needs the limit too."""
    limit = _small_limit(site)
    files = _REST | {"metadata.blob": BLOB + noise(limit)}
    return box.trial(site, members(files), refused(*UNSAFE), limits={"entry_bytes": limit})


def _small_limit(site: Site) -> int:
    if site.in_force({"entry_bytes": 0}).get("entry_bytes", 0) > 2**20:
        raise Skip("a peek may keep a lower limit of its own")
    return site.limit("entry_bytes", 70_001)


@peeking("too-many-entries", "PEEK-2")
def too_many_entries(site: Site, box: Box) -> Trial:
    """The search for the metadata is bounded by the entry limit."""
    limit = site.limit("entries", 12)
    return box.trial(site, members(counting(limit + 2))[::-1], refused(*UNSAFE), limits={"entries": limit})


@peeking("bomb", "PEEK-2")
def metadata_bomb(site: Site, box: Box) -> Trial:
    """The metadata itself inflates to a gigabyte."""
    size = bulk(site, ("entry_bytes",))
    data = box.pack(site, members(plus("metadata.json", filler(size, b" "))))
    return bomb(site, box, data, refused(*UNSAFE), ("entry_bytes",), size)


@peeking("bomb-understated", "PEEK-2", [ZIP])
def understated_bomb(site: Site, box: Box) -> Trial:
    """The metadata declares a kilobyte and inflates to a gigabyte."""
    size = bulk(site, ("entry_bytes",))
    data = zip.archive(
        [zip.Entry("metadata.json", filler(size, b" "), both={"size": 1000}), *zip.entries(members(_REST))]
    )
    return bomb(site, box, data, refused(*UNSAFE), ("entry_bytes",), size)


@case("zip.peek.damaged", "PEEK-2", ops=_PEEK)
def damaged(site: Site) -> Trial:
    """Metadata that fails its CRC is not shown on a card."""
    card = zip.Entry("metadata.json", METADATA, packed=deflate(flipped(METADATA, 30)))
    return Trial(zip.archive([card, *zip.entries(members(_REST))]), refused(DAMAGED))


@case("zip.peek.blob-damaged", "PEEK-2", ops=_PEEK, twin="zip.peek.blob")
def blob_damaged(site: Site) -> Trial:
    """Binary metadata that is stored can be sliced straight from the file, past the CRC."""
    card = zip.Entry("metadata.blob", BLOB, zip.STORED, flipped(BLOB, 30))
    return Trial(zip.archive([card, *zip.entries(members(_REST))]), refused(DAMAGED))


@case("tar.peek.damaged", "PEEK-3", ops=_PEEK)
def damaged_tar(site: Site) -> Trial:
    """The only checksum is at the far end, so a peek that stops early shows a card that a read refuses."""
    sound = bytes(tarred())
    data = gzip.member(flipped(sound, sound.index(METADATA) + 30), crc=crc32(sound))
    return Trial(data, should_refuse({"metadata.json": flipped(METADATA, 30)}))


@case("tar.peek.cut", "PEEK-2", ops=_PEEK)
def cut(site: Site) -> Trial:
    """Half the metadata is not the metadata."""
    return Trial(gzip.member(bytes(tarred())[:550]), refused(*BROKEN))


@peeking("other-entry-damaged", "PEEK-3", [ZIP])
def other_entry_damaged(site: Site, box: Box) -> Trial:
    """A peek at a zip reads no other entry's data, so damage there does not show."""
    return Trial(zipped(zip.Entry("notes.txt", PAYLOAD, packed=b"\7 not deflate")), opens(CARD))


@peeking("no-metadata", "PEEK-3")
def no_metadata(site: Site, box: Box) -> Trial:
    """A level with no metadata has an empty card, not an error."""
    return box.trial(site, members(_REST), opens({}))


@peeking("json-first", "PEEK-3")
def json_first(site: Site, box: Box) -> Trial:
    """With both there, the JSON is the metadata, whichever comes first."""
    files = {"metadata.blob": BLOB, **PLAIN}
    return box.trial(site, members(files), Expect([CARD], tolerated=[{"metadata.blob": BLOB}]))


@peeking("dot-names", "PEEK-3")
def dot_names(site: Site, box: Box) -> Trial:
    """'./metadata.json' is the metadata."""
    entries = [Member(f"./{name}", data) for name, data in PLAIN.items()]
    return box.trial(site, entries, Expect([CARD], tolerated=[{}]))


@peeking("finder-wrapper", "PEEK-3", [ZIP])
def finder_wrapper(site: Site, box: Box) -> Trial:
    """A peek may look inside a wrapper folder as a read may, but a sidecar is never the metadata."""
    files = {"__MACOSX/top/._metadata.json": SIDECAR} | {f"top/{name}": data for name, data in PLAIN.items()}
    return box.trial(site, [folder("top"), *members(files)], opens(CARD, {}))


@peeking("subfolder", "PEEK-3")
def subfolder(site: Site, box: Box) -> Trial:
    """A metadata.json in a subfolder is somebody else's."""
    files = {"backup/metadata.json": OTHER, **PLAIN}
    return box.trial(site, members(files), Expect([CARD], tolerated=[{"metadata.json": OTHER}]))


@peeking("linked-metadata", "PEEK-3")
def linked_metadata(site: Site, box: Box) -> Trial:
    """Metadata that is a link is no card: neither the file that it names nor the text of that name."""
    link = symlink("metadata.json", f"../{DECOY}")
    as_text = [{"metadata.json": text} for text in (b"", f"../{DECOY}".encode())]
    return box.trial(site, [link, *members(_REST)], Expect([{}], BROKEN, tolerated=as_text))


@peeking("folder-named-metadata", "PEEK-3")
def folder_named_metadata(site: Site, box: Box) -> Trial:
    """A folder of that name is no metadata, and not an empty one either."""
    entries = [folder("metadata.json"), *members(_REST)]
    return box.trial(site, entries, Expect([{}], BROKEN, tolerated=[{"metadata.json": b""}]))
