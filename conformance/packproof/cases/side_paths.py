"""Rules that a reader keeps on its main path and forgets on a side one, such as a layer or an entry type."""

import os
import stat

from ..case import case
from ..forges import gzip, openpgp, tar, zip
from ..forges.members import Member, folder, hardlink, symlink
from ..forges.rope import MIB, crc32, deflate, filler, flipped, noise
from ..protocol import DAMAGED, LEVEL_READ, REFUSALS
from ..site import DECOY, ESCAPE, Site, Skip
from ..trial import Expect, Trial, opens, refused
from .bombs import BYTE_LIMITS, bomb, bulk
from .kit import (
    BROKEN,
    EVERY_ARCHIVE,
    FOLDER,
    HOSTILE,
    LEVEL,
    LOCK,
    OTHER,
    PASSPHRASE,
    PAYLOAD,
    PGP,
    PGP_ZIP,
    PLAIN,
    TAR,
    UNSAFE,
    ZIP,
    Box,
    around,
    boxed,
    members,
    plus,
    tarred,
    tgz,
    without,
    zipped,
)
from .limits import totalling
from .links import OUT, linked
from .peek import CARD, peeking


@boxed("path.drive-letter-lower-case", "PATH-1")
def lower_case_drive(site: Site, box: Box) -> Trial:
    """Windows takes 'c:' as it takes 'C:', and a pattern of capitals does not."""
    path = site.outside[0].lower() + site.outside[1:] if os.name == "nt" else f"c:{site.outside}"
    return box.trial(site, around(Member(f"{path}/{ESCAPE}", PAYLOAD)), HOSTILE)


@boxed("link.folder-through", "LINK-1")
def folder_through(site: Site, box: Box) -> Trial:
    """Files may be kept from going through a link while folder entries are simply made."""
    return linked(site, box, symlink("door", OUT), folder("door/packproof-new"))


@case("tar.link.hard-read-through-symlink", "LINK-1")
def hard_read_through_symlink(site: Site) -> Trial:
    """A reader that copies in place of a hard link writes nothing outside, and brings a file in."""
    return linked(site, TAR, symlink("door", OUT), hardlink("notes.txt", f"door/{DECOY}"))


@boxed("name.differs-by-accent", "READ-8", twin="read.utf8-names")
def differs_by_accent(site: Site, box: Box) -> Trial:
    """A collision check that drops accents takes two words for one. No common file system does."""
    files = PLAIN | {"cote.txt": PAYLOAD, "côté.txt": OTHER}
    return box.trial(site, members(files), opens(files))


@boxed("read.trailing-zeros", "READ-1", [TAR])
def trailing_zeros(site: Site, box: Box) -> Trial:
    """Silence at the end of a sound looks like a tar's padding, and a block of it like the tar's end."""
    files = {"silence.wav": PAYLOAD + bytes(2000), **PLAIN}
    return box.trial(site, members(files), opens(files))


@case("tar.read.contiguous-file", "READ-6")
def contiguous_file(site: Site) -> Trial:
    """POSIX has type 7 read as a plain file wherever contiguous ones mean nothing."""
    expect = Expect([plus("notes.txt")], tolerated=[PLAIN])
    return Trial(tgz(tar.entry("notes.txt", PAYLOAD, type=b"7")), expect)


@case("tar.content.size-unreadable", "SAFE-3")
def size_unreadable(site: Site) -> Trial:
    """Taking a bad size for zero, and then searching for the next header, leaves an empty file and Ok."""
    entry = tar.entry("notes.txt", PAYLOAD, size=b"not a size")
    return Trial(tgz(entry), opens(plus("notes.txt"), or_refused=REFUSALS))


@case("zip.damage.zip64-content", "DATA-2", twin="zip.read.zip64-extras")
def zip64_content(site: Site) -> Trial:
    """zip64 entries often have a copying loop of their own, which needs the CRC too."""
    entry = zip.Entry("notes.txt", PAYLOAD, packed=deflate(OTHER), zip64=True)
    return Trial(zipped(entry), refused(DAMAGED))


@boxed("damage.before-encryption", "DATA-2", [PGP_ZIP])
def damaged_before_encryption(site: Site, box: Box) -> Trial:
    """A sound MDC vouches for what was encrypted, which may have gone bad before. The CRC still counts."""
    archive = zipped(zip.Entry("notes.txt", PAYLOAD, packed=deflate(OTHER)))
    return box.holding(site, LOCK.message(openpgp.literal(archive)), refused(DAMAGED))


@case("openpgp.damage.gzip-before-encryption", "DATA-2", needs=["tar.gz"])
def gzip_damaged_before_encryption(site: Site) -> Trial:
    """A reader that drains the message for its MDC may never reach the gzip's own CRC."""
    sound = bytes(tarred(tar.entry("notes.txt", PAYLOAD)))
    archive = gzip.member(flipped(sound, sound.index(PAYLOAD)), crc=crc32(sound))
    return PGP.holding(site, LOCK.message(openpgp.literal(archive)), refused(DAMAGED))


def _small_entry_limit(site: Site) -> int:
    if (limit := site.limit("entry_bytes", 70_001)) > MIB:
        raise Skip("the limit on entry_bytes is too high to reach without compression")
    return limit


@boxed("limit.archive-over-entry-limit", "LIMIT-2", EVERY_ARCHIVE, twin="limit.entry-at")
def archive_over_entry_limit(site: Site, box: Box) -> Trial:
    """The limit is on each entry. The archive is none, even when it comes out of an OpenPGP message."""
    limit = _small_entry_limit(site)
    files = PLAIN | {f"{number}.ogg": noise(limit, str(number)) for number in range(3)}
    return box.trial(site, members(files), opens(files), limits={"entry_bytes": limit})


def _protected(document: bytes) -> list[Member]:
    message = LOCK.message(openpgp.compressed(openpgp.literal(document)))
    return members(without("level.json") | {"level.json.gpg": message})


@case(
    "zip.limit.protected-document-over",
    "LIMIT-2",
    ops=[LEVEL_READ],
    twin="zip.level.repacked-protected",
    needs=["openpgp"],
)
def protected_document_over(site: Site) -> Trial:
    """A protected document is measured as an entry while it is small, and grows when it is decrypted."""
    limit = _small_entry_limit(site)
    entries = _protected(LEVEL.ljust(limit + 1))
    return ZIP.trial(site, entries, refused(), passphrase=PASSPHRASE, limits={"entry_bytes": limit})


@case("tar.limit.size-only-in-pax", "LIMIT-4", twin="tar.limit.entry-at")
def size_only_in_pax(site: Site) -> Trial:
    """Beside a pax size writers leave the header's at zero, which is within any limit."""
    limit = site.limit("entry_bytes", 70_001)
    entry = tar.pax(tar.record("size", str(limit + 1))), tar.entry("long.ogg", filler(limit + 1), size=0)
    return Trial(tgz(*entry), refused(*BROKEN), limits={"entry_bytes": limit}, size=limit)


@case("tar.limit.extension-bytes-free", "LIMIT-5", twin="tar.limit.total-at")
def extension_bytes_free(site: Site) -> Trial:
    """A pax header's records are not content, so the total is still there for the files."""
    limit = site.limit("total_bytes", 150_001)
    files = totalling(site, limit)
    archive = tar.archive(tar.pax(tar.record("mtime", "1.5")), tar.entries(members(files)))
    return Trial(gzip.member(archive), opens(files), limits={"total_bytes": limit})


@case("zip.bomb.link-target", "SAFE-4", twin="zip.limit.tight")
def link_target(site: Site) -> Trial:
    """A zip link's target is its content, which is read into a string before the link is judged."""
    target = filler(size := bulk(site), b"a")
    link = zip.Entry(
        "door",
        packed=deflate(target),
        attributes=(stat.S_IFLNK | 0o777) << 16,
        both={"crc": crc32(target), "size": size},
    )
    return bomb(site, ZIP, zipped(link), HOSTILE, BYTE_LIMITS, size)


@case("tar.bomb.folder-with-data", "SAFE-4", twin="tar.limit.tight")
def folder_with_data(site: Site) -> Trial:
    """Data on a folder entry is no file's, so it passes the limits on the way to being dropped."""
    entry = tar.entry("art/", filler(size := bulk(site), b"a"), type=b"5")
    return bomb(site, TAR, tgz(entry), opens(PLAIN, or_refused=REFUSALS), BYTE_LIMITS, size)


@case("folder.leftover.wrong-passphrase", "HARD-1", twin="folder.level.protected", needs=["openpgp"])
def folder_wrong_passphrase(site: Site) -> Trial:
    """The media of a protected folder is readable, and may be copied before the passphrase is tried."""
    expect = Expect(refusals=REFUSALS, no_trace_of=PLAIN, only_leftovers=True)
    return FOLDER.trial(site, _protected(LEVEL), expect, passphrase="not the passphrase")


@peeking("bomb-before", "PEEK-2", [TAR])
def bomb_before(site: Site, box: Box) -> Trial:
    """A tar cannot be skipped through, and what stands before the metadata must not be kept on the way."""
    entries = [Member("bomb.txt", filler(size := bulk(site), b"a")), *members()]
    return bomb(site, box, box.pack(site, entries), opens(CARD, or_refused=UNSAFE), BYTE_LIMITS, size)


@peeking("subfolder-last", "PEEK-3")
def subfolder_last(site: Site, box: Box) -> Trial:
    """A search by base name that keeps its last find ends with somebody else's metadata."""
    files = plus("backup/metadata.json", OTHER)
    return box.trial(site, members(files), Expect([CARD], tolerated=[{"metadata.json": OTHER}]))
