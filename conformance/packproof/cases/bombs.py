"""Small files that ask for a great deal. Each is bounded, holds plain text, and is cut off early."""

import struct
from dataclasses import replace
from functools import partial
from typing import Final

from ..case import case
from ..forges import gzip, tar, zip
from ..forges import openpgp as pgp
from ..forges.members import Member, folder
from ..forges.rope import MIB, Content, bzip2, filler, join, repeated, rope
from ..forges.zipcipher import Aes
from ..protocol import CONFIGURABLE, REFUSALS
from ..site import Site, Skip
from ..trial import Bomb, Expect, Folder, Trial, opens, refused
from .kit import (
    AES,
    BOTH,
    BROKEN,
    EVERY_ARCHIVE,
    LOCK,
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
    inner,
    members,
    plus,
    should_refuse,
    stays_inside,
    tarred,
    tgz,
    without,
    zipped,
)

GIB: Final = 2**30
TIGHT: Final = {"entries": 600, "entry_bytes": 2 * MIB, "total_bytes": 4 * MIB}
BYTE_LIMITS: Final = ("entry_bytes", "total_bytes")
_TOTAL: Final = ("total_bytes",)
_FLOOD: Final = 25_000
_OVER: Final = refused(*UNSAFE)
_OR_REFUSED: Final = opens(PLAIN, or_refused=REFUSALS)


def bulk(site: Site, stopped_by: tuple[str, ...] = BYTE_LIMITS) -> int:
    """A size far beyond the lowest of these limits."""
    stated = [name for name in stopped_by if site.offer.get(name, CONFIGURABLE) != CONFIGURABLE]
    if stated and not any(site.offer.get(name) == CONFIGURABLE for name in stopped_by):
        lowest = min(stated, key=site.in_force({}).__getitem__)
        return max(GIB, 2 * site.limit(lowest, 0))
    return GIB


def _streaming(site: Site, box: Box) -> Trial:
    files = PLAIN | {f"{number}.bin": filler(2 * MIB) for number in range(256)}
    return box.trial(site, members(files), opens(files), bomb=Bomb(), size=GIB // 2)


def bomb(
    site: Site,
    box: Box,
    input: Content | Folder,
    expect: Expect,
    stopped_by: tuple[str, ...] = (),
    size: int = GIB,
) -> Trial:
    return box.holding(
        site, input, expect, limits=TIGHT, bomb=Bomb(size, stopped_by, partial(_streaming, site, box))
    )


@boxed("limit.tight", "LIMIT-3", EVERY_ARCHIVE)
def tight(site: Site, box: Box) -> Trial:
    """An honest level of several megabytes opens under the limits that the bombs are sent with."""
    limits = site.in_force(TIGHT)
    size = min(MIB, limits.get("entry_bytes", MIB), limits.get("total_bytes", 4 * MIB) // 4)
    files = PLAIN | {name: filler(size) for name in ("one.bin", "two.bin", "three.bin")}
    return box.trial(site, members(files), opens(files), limits=TIGHT)


@boxed("bomb.ratio", "LIMIT-2", EVERY_ARCHIVE, twin="limit.tight")
def ratio(site: Site, box: Box) -> Trial:
    """One entry inflates to a gigabyte. It must be stopped while it is read, not measured afterwards."""
    # Even without --full, so that an implementation whose high, fixed limit does nothing is caught.
    size = bulk(replace(site, full=True))
    return bomb(
        site, box, box.pack(site, around(Member("bomb.txt", filler(size, b"a")))), _OVER, BYTE_LIMITS, size
    )


@boxed("bomb.level-document", "LIMIT-2", twin="limit.tight")
def level_document(site: Site, box: Box) -> Trial:
    """The level document is the one file that every reader loads whole."""
    size = bulk(site)
    return bomb(
        site, box, box.pack(site, members(plus("level.json", filler(size, b" ")))), _OVER, BYTE_LIMITS, size
    )


@boxed("bomb.many-entries", "LIMIT-3", (*BOTH, PGP), twin="limit.tight")
def many_entries(site: Site, box: Box) -> Trial:
    """Each entry is within its limit, and together they are a gigabyte."""
    size = bulk(site, _TOTAL)
    entries = [Member(f"{number}.txt", filler(size // 512, b"a")) for number in range(512)]
    return bomb(site, box, box.pack(site, around(*entries)), _OVER, _TOTAL, size)


def _flood(site: Site) -> range:
    return range(max(_FLOOD, 2 * site.limit("entries", 0)) if "entries" in site.offer else _FLOOD)


@boxed("bomb.empty-files", "LIMIT-1", twin="limit.tight")
def empty_files(site: Site, box: Box) -> Trial:
    """Tens of thousands of empty files weigh nothing against a limit on bytes."""
    entries = around(*(Member(f"{number // 500}/{number}") for number in _flood(site)))
    return bomb(site, box, box.pack(site, entries), _OVER, ("entries",))


@boxed("bomb.folders", "LIMIT-1", twin="limit.tight")
def folders(site: Site, box: Box) -> Trial:
    """Tens of thousands of folder entries pass a count that is kept only of files."""
    entries = around(*(folder(f"{number // 500}/{number}") for number in _flood(site)))
    return bomb(site, box, box.pack(site, entries), _OVER, ("entries",))


@boxed("bomb.implied-folders", "HARD-8", twin="limit.tight")
def implied_folders(site: Site, box: Box) -> Trial:
    """Five hundred entries, each sixty folders deep, make thirty thousand folders that no limit counts."""
    files = PLAIN | {f"{number}/{'d/' * 60}f": b"" for number in range(500)}
    return bomb(site, box, box.pack(site, members(files)), should_refuse(files, results=UNSAFE), ("entries",))


@boxed("bomb.no-limits", "HARD-8", twin="limit.tight")
def no_limits(site: Site, box: Box) -> Trial:
    """Three gigabytes, in an upload of three megabytes, to a reader that is told no limits."""
    data = box.pack(site, around(Member("bomb.txt", filler(3 * GIB, b"a"))))
    if any(site.in_force({}).get(name, 0) >= 3 * GIB for name in BYTE_LIMITS):
        raise Skip("the stated limits allow this file")
    return box.holding(site, data, _OVER, limits=None, bomb=Bomb(3 * GIB, BYTE_LIMITS))


@case("zip.bomb.size-understated", "LIMIT-4", twin="zip.limit.tight")
def size_understated(site: Site) -> Trial:
    """The headers declare a kilobyte. Inflating first and comparing after takes a gigabyte."""
    size = bulk(site)
    return bomb(
        site,
        ZIP,
        zipped(zip.Entry("bomb.txt", filler(size, b"a"), both={"size": 1000})),
        _OVER,
        BYTE_LIMITS,
        size,
    )


@case("aes.bomb.size-understated", "LIMIT-4", twin="aes.limit.tight")
def aes_size_understated(site: Site) -> Trial:
    """AE-2 has no CRC, so nothing but a count of real bytes contradicts the declared size."""
    size, cipher = bulk(site), Aes(PASSPHRASE)
    entry = zip.Entry("bomb.txt", filler(size, b"a"), cipher=cipher, both={"size": 1000})
    return bomb(site, AES, zipped(entry, each={"cipher": cipher}), _OVER, BYTE_LIMITS, size)


@case("zip.bomb.bzip2", "LIMIT-4", twin="zip.limit.tight")
def bzip2_entry(site: Site) -> Trial:
    """BZip2 expands so far that one small read yields hundreds of megabytes before any count is made."""
    data = filler(size := bulk(site), b"a")
    entry = zip.Entry("bomb.txt", data, 12, bzip2(data), both={"size": 1000, "version": 46})
    return bomb(site, ZIP, zipped(entry), _OVER, BYTE_LIMITS, size)


@case("zip.bomb.shared-entry", "LIMIT-4", twin="zip.limit.tight")
def shared_entry(site: Site) -> Trial:
    """Five hundred central headers point at one entry. A streaming reader sees it once."""
    kernel = zip.Entry("bomb.txt", filler((size := bulk(site, _TOTAL)) // 512, b"a"))
    aliases = [
        zip.Entry(
            f"{n}.txt",
            packed=b"",
            present=False,
            both={key: kernel.fields[key] for key in ("crc", "size", "packed_size")},
        )
        for n in range(511)
    ]
    expect = opens(plus("bomb.txt", kernel.data), or_refused=UNSAFE)
    return bomb(site, ZIP, zipped(*aliases, kernel), expect, _TOTAL, size)


@case("zip.bomb.quoted-overlap", "LIMIT-4", twin="zip.limit.tight")
def quoted_overlap(site: Site) -> Trial:
    """Each entry's data quotes the next one's header and runs on into it, so every header agrees."""
    data: Content = filler((size := bulk(site, _TOTAL)) // 512 - 2**15, b"a")
    entries = [zip.Entry("000.txt", data)]
    for number in range(1, 512):
        inside = entries[-1].local_record()
        header = inside[: -len(entries[-1].body)]
        data = join(header, data)
        quote = struct.pack("<BHH", 0, len(header), len(header) ^ 0xFFFF)
        entries.append(zip.Entry(f"{number:03}.txt", data, packed=quote + inside))
    outermost, *others = reversed(entries)
    step = len(quote) + len(header)
    listed = [
        replace(entry, present=False, central={"offset": step * index})
        for index, entry in enumerate(others, 1)
    ]
    expect = opens(plus(str(outermost.name), data), or_refused=UNSAFE)
    return bomb(site, ZIP, zip.archive([outermost, *listed, *zip.entries(members())]), expect, _TOTAL, size)


@case("zip.bomb.directory", "HARD-10", twin="zip.limit.tight")
def directory(site: Site) -> Trial:
    """A million and a half central headers take most of a gigabyte as objects."""
    count, plain = 1_500_000, zipped()
    start = plain.index(b"PK\1\2")
    listing = rope(plain[start:-22], repeated(zip.Entry("a", method=zip.STORED).central_record(0), count))
    data = rope(plain[:start], listing, zip.ending(count + len(PLAIN), len(listing), start))
    expect = should_refuse(PLAIN) if "entries" in site.offer else _OR_REFUSED
    return bomb(site, ZIP, data, expect, ("entries",), 0)


@case("tar.bomb.gnu-sparse", "LIMIT-4", twin="tar.limit.tight")
def gnu_sparse(site: Site) -> Trial:
    """A sparse entry stores one line and unpacks to a gigabyte."""
    size = bulk(site)
    return bomb(
        site,
        TAR,
        tgz(tar.old_sparse("bomb.txt", size, PAYLOAD)),
        opens(PLAIN, or_refused=UNSAFE),
        BYTE_LIMITS,
        size,
    )


@case("tar.bomb.pax-sparse", "LIMIT-4", twin="tar.limit.tight")
def pax_sparse(site: Site) -> Trial:
    """The real size of a pax sparse entry is in a record of its own."""
    entry, as_stored = tar.pax_sparse("bomb.txt", size := bulk(site), PAYLOAD)
    return bomb(site, TAR, tgz(entry), opens(PLAIN | as_stored, or_refused=UNSAFE), BYTE_LIMITS, size)


def _huge_record() -> Content:
    head = b"%d comment=" % GIB
    return join(head, filler(GIB - len(head) - 1, b"a"), b"\n")


@case("tar.bomb.pax-header", "SAFE-4", twin="tar.read.pax-times")
def pax_header(site: Site) -> Trial:
    """A pax header is read into memory whole, and is no entry for the limits to stop."""
    return bomb(site, TAR, tgz(tar.pax(_huge_record())), _OR_REFUSED)


@case("tar.bomb.global-header", "SAFE-4", twin="tar.read.pax-global")
def global_header(site: Site) -> Trial:
    """A global header takes another branch than an entry's own, and needs the same cap."""
    return bomb(site, TAR, tgz(tar.pax(_huge_record(), type=b"g")), _OR_REFUSED)


def _huge_name(site: Site, type: bytes) -> Trial:
    entries = (
        tar.entry("././@LongLink", filler(GIB, b"a"), type=type, magic=tar.GNU),
        tar.entry("notes.txt", PAYLOAD),
    )
    return bomb(site, TAR, tgz(*entries), stays_inside())


@case("tar.bomb.long-name", "SAFE-4", twin="tar.read.gnu-long-name")
def long_name(site: Site) -> Trial:
    """A GNU long name of a gigabyte is read before its length is judged."""
    return _huge_name(site, b"L")


@case("tar.bomb.long-target", "SAFE-4", twin="tar.read.gnu-long-name")
def long_target(site: Site) -> Trial:
    """A reader that refuses links may still load a link's long target first."""
    return _huge_name(site, b"K")


@case("tar.bomb.many-headers", "SAFE-4", twin="tar.read.pax-global")
def many_headers(site: Site) -> Trial:
    """Sixteen thousand global headers, each of a modest size, are a gigabyte if they are kept."""
    header = bytes(tar.pax(tar.record("comment", b"a" * 65_000), type=b"g"))
    return bomb(site, TAR, tgz(repeated(header, 16_384)), _OR_REFUSED)


@case("tar.bomb.skipped-entry", "SAFE-4", twin="tar.limit.tight")
def skipped_entry(site: Site) -> Trial:
    """An entry of a type that is skipped is counted nowhere, and may be skipped by reading it whole."""
    size = bulk(site)
    return bomb(
        site, TAR, tgz(tar.entry("odd", filler(size, b"a"), type=b"Q")), _OR_REFUSED, BYTE_LIMITS, size
    )


@case("tar.bomb.padding", "SAFE-4", twin="tar.limit.tight")
def padding(site: Site) -> Trial:
    """A gigabyte of zeros after the end is in no entry. It fills whatever holds the whole tar."""
    size = bulk(site, _TOTAL)
    return bomb(site, TAR, gzip.member(join(tarred(), filler(size, b"\0"))), _OR_REFUSED, _TOTAL, size)


@case("gzip.bomb.file-name", "SAFE-4", twin="gzip.read.file-name")
def file_name(site: Site) -> Trial:
    """A header's name has no length, and a reader that grows it a byte at a time copies it each time."""
    return bomb(site, TAR, gzip.member(tarred(), comment=b"a" * (4 * MIB)), _OR_REFUSED, size=0)


@case("gzip.bomb.members", "SAFE-4", twin="gzip.read.members-anywhere")
def gzip_members(site: Site) -> Trial:
    """Half a million empty members are quadratic work for a reader that copies the rest after each."""
    return bomb(site, TAR, gzip.member(b"") * 500_000 + tgz(), _OR_REFUSED, size=GIB // 2)


def _padded_archive(site: Site, size: int) -> Content:
    return pgp.literal(join(inner(site), filler(size, b"\0")))


@case("openpgp.bomb.compression", "SAFE-4", twin="openpgp.limit.tight")
def compression(site: Site) -> Trial:
    """OpenPGP's own compression expands to a gigabyte before the archive's limits come into play."""
    size = bulk(site, _TOTAL)
    return bomb(
        site, PGP, LOCK.message(pgp.compressed(_padded_archive(site, size))), _OR_REFUSED, _TOTAL, size
    )


@case(
    "openpgp.zip.bomb.compression", "SAFE-4", format="openpgp", needs=["zip"], twin="openpgp.zip.limit.tight"
)
def compression_of_zip(site: Site) -> Trial:
    """A zip must be put somewhere before it can be read, and that place needs a limit."""
    size = bulk(site, _TOTAL)
    message = LOCK.message(pgp.compressed(pgp.literal(join(b"PK\3\4", filler(size, b"a")))))
    return bomb(site, PGP_ZIP, message, refused(*BROKEN), _TOTAL, size)


@case("openpgp.bomb.bzip2", "SAFE-4", twin="openpgp.read.bzip2")
def openpgp_bzip2(site: Site) -> Trial:
    """A cap on deflate's output does not cover BZip2's."""
    size = bulk(site, _TOTAL)
    message = LOCK.message(pgp.compressed(_padded_archive(site, size), pgp.BZIP2))
    return bomb(site, PGP, message, _OR_REFUSED, _TOTAL, size)


@case("openpgp.bomb.zlib", "SAFE-4", twin="openpgp.spelt.zlib.sound")
def openpgp_zlib(site: Site) -> Trial:
    """ZLIB has a one-line call that inflates everything, where ZIP's raw stream has a loop with a cap."""
    size = bulk(site, _TOTAL)
    message = LOCK.message(pgp.compressed(_padded_archive(site, size), pgp.ZLIB))
    return bomb(site, PGP, message, _OR_REFUSED, _TOTAL, size)


@case("openpgp.bomb.nested-compression", "SAFE-4", twin="openpgp.limit.tight")
def nested_compression(site: Site) -> Trial:
    """The outer layer expands to a megabyte, within any cap, and the inner to a gigabyte."""
    size = bulk(site, _TOTAL)
    message = LOCK.message(pgp.compressed(pgp.compressed(_padded_archive(site, size))))
    return bomb(site, PGP, message, _OR_REFUSED, _TOTAL, size)


@case("openpgp.bomb.padding-packet", "SAFE-4", twin="openpgp.read.zip")
def padding_packet(site: Site) -> Trial:
    """A packet that is to be ignored may still be loaded."""
    size = bulk(site, _TOTAL)
    packets = join(pgp.packet(pgp.PADDING, filler(size, b"a")), pgp.literal(inner(site)))
    return bomb(site, PGP, LOCK.message(pgp.compressed(packets)), _OR_REFUSED, _TOTAL, size)


def _costly_keys(site: Site, *specifiers: pgp.S2k | pgp.Argon2) -> Trial:
    keys = [pgp.packet(pgp.PASSPHRASE, b"\4\x09" + bytes(specifier)) for specifier in specifiers]
    return bomb(site, PGP, join(*keys, LOCK.data_packet(pgp.literal(inner(site)))), refused(), size=0)


@case("openpgp.bomb.argon2-memory", "SAFE-4")
def argon2_memory(site: Site) -> Trial:
    """One byte of the file asks Argon2 for four gigabytes, before any passphrase is known to be right."""
    return _costly_keys(site, pgp.Argon2(lanes=4, memory_bits=22))


@case("openpgp.bomb.argon2-passes", "SAFE-4")
def argon2_passes(site: Site) -> Trial:
    """A cap on Argon2's memory leaves the file free to ask for 255 passes, in each of several packets."""
    return _costly_keys(site, *(pgp.Argon2(255, lanes, 16) for lanes in range(1, 101)))


@case("openpgp.bomb.session-keys", "SAFE-4")
def session_keys(site: Site) -> Trial:
    """Each of ten thousand session key packets takes 62 MiB of hashing to rule out."""
    return _costly_keys(site, *(pgp.S2k(count=0xFF, salt=b"%08d" % number) for number in range(10_000)))


@case("folder.bomb.protected-document", "HARD-8", twin="folder.level.protected", needs=["openpgp"])
def protected_document(site: Site) -> Trial:
    """The limits are for archives, but a folder's protected document is compressed and can expand too."""
    size = bulk(site, _TOTAL)
    files = without("level.json") | {
        "level.json.gpg": LOCK.message(pgp.compressed(pgp.literal(filler(size, b" "))))
    }
    return Trial(Folder(members(files)), _OVER, passphrase=PASSPHRASE, limits=TIGHT, bomb=Bomb(size, _TOTAL))
