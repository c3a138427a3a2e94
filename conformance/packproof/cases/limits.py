"""Each limit at N and at N+1."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..case import case
from ..forges import gzip, openpgp, tar, zip
from ..forges.members import Member, folder
from ..forges.rope import MIB, Content, deflate, filler, join, noise
from ..protocol import CONFIGURABLE, PUBLISHED_LIMITS
from ..site import Site, Skip
from ..trial import Files, Trial, opens, refused
from .kit import (
    BOTH,
    BROKEN,
    EVERY_ARCHIVE,
    LOCK,
    PGP_ZIP,
    PLAIN,
    TAR,
    UNSAFE,
    Box,
    boxed,
    members,
    plus,
    should_refuse,
    tgz,
    zipped,
)
from .level import SIDECAR

_OVER = refused(*UNSAFE)


def _content(size: int, seed: str = "") -> Content:
    return noise(size, seed) if size <= MIB else filler(size)


def counting(count: int) -> dict[str, Content]:
    if count < len(PLAIN):
        raise Skip("the limit on entries is below the plain level")
    return PLAIN | {f"{number}.txt": b"%d" % number for number in range(count - len(PLAIN))}


def totalling(site: Site, total: int) -> dict[str, Content]:
    """The plain level filled up to `total` bytes, in files that are each well within the entry limit."""
    left = total - sum(map(len, PLAIN.values()))
    each = min(site.in_force({}).get("entry_bytes", left), -(-left // 3))
    if left <= 0:
        raise Skip("the total limit is below the plain level")
    return PLAIN | {f"{at}.bin": _content(min(each, left - at), str(at)) for at in range(0, left, each)}


def _limited(site: Site, box: Box, files: Files, name: str, limit: int, *, over: bool) -> Trial:
    size = sum(max(len(data), 4096) for data in files.values())
    return box.trial(site, members(files), _OVER if over else opens(files), limits={name: limit}, size=size)


@boxed("limit.entries-at", "LIMIT-1", EVERY_ARCHIVE)
def entries_at(site: Site, box: Box) -> Trial:
    """A limit is inclusive: exactly that many entries are read."""
    limit = site.limit("entries", 12)
    return _limited(site, box, counting(limit), "entries", limit, over=False)


@boxed("limit.entries-over", "LIMIT-1", EVERY_ARCHIVE, twin="limit.entries-at")
def entries_over(site: Site, box: Box) -> Trial:
    """One entry too many is refused, not dropped."""
    limit = site.limit("entries", 12)
    return _limited(site, box, counting(limit + 1), "entries", limit, over=True)


@boxed("limit.entries-over-by-empty-file", "LIMIT-1", twin="limit.entries-at")
def entries_over_by_empty_file(site: Site, box: Box) -> Trial:
    """An empty file costs an inode, and counts."""
    limit = site.limit("entries", 12)
    return _limited(site, box, counting(limit) | {"art/empty.txt": b""}, "entries", limit, over=True)


@boxed("limit.entries-over-by-folder", "LIMIT-5", twin="limit.entries-at")
def entries_over_by_folder(site: Site, box: Box) -> Trial:
    """A folder entry counts like any other."""
    limit = site.limit("entries", 12)
    files = counting(limit)
    return box.trial(
        site,
        [folder("art"), *members(files)],
        should_refuse(files, results=UNSAFE),
        limits={"entries": limit},
    )


def _with_sidecar(site: Site, box: Box, files: Files, data: Content, name: str, limit: int) -> Trial:
    entries = [*members(files), Member("__MACOSX/._song.ogg", data)]
    return box.trial(site, entries, should_refuse(files, results=UNSAFE), limits={name: limit}, size=limit)


@boxed("limit.entries-over-by-sidecar", "LIMIT-5", twin="limit.entries-at")
def entries_over_by_sidecar(site: Site, box: Box) -> Trial:
    """An entry that is going to be dropped still counts, or any number of them can be sent."""
    limit = site.limit("entries", 12)
    return _with_sidecar(site, box, counting(limit), SIDECAR, "entries", limit)


@boxed("limit.entry-over-in-sidecar", "LIMIT-5", twin="limit.entry-at")
def entry_over_in_sidecar(site: Site, box: Box) -> Trial:
    """An entry that is going to be dropped is still inflated on the way past."""
    limit = site.limit("entry_bytes", 70_001)
    return _with_sidecar(site, box, PLAIN, join(SIDECAR, _content(limit)), "entry_bytes", limit)


@case("tar.limit.extension-headers-free", "LIMIT-5", twin="tar.limit.entries-at")
def extension_headers_free(site: Site) -> Trial:
    """A pax header on every entry does not halve the limit."""
    limit = site.limit("entries", 12)
    parts = [
        part
        for member in members(counting(limit))
        for part in (tar.pax(tar.record("mtime", "1.5")), tar.from_member(member))
    ]
    return Trial(gzip.member(tar.archive(*parts)), opens(counting(limit)), limits={"entries": limit})


@boxed("limit.entry-at", "LIMIT-2", EVERY_ARCHIVE)
def entry_at(site: Site, box: Box) -> Trial:
    """An entry of exactly the limit is read."""
    limit = site.limit("entry_bytes", 70_001)
    return _limited(site, box, plus("long.ogg", _content(limit)), "entry_bytes", limit, over=False)


@boxed("limit.entry-over", "LIMIT-2", EVERY_ARCHIVE, twin="limit.entry-at")
def entry_over(site: Site, box: Box) -> Trial:
    """An entry one byte over is refused, not cut or skipped. Its compressed size is far below."""
    limit = site.limit("entry_bytes", 70_001)
    return _limited(site, box, plus("long.ogg", _content(limit + 1)), "entry_bytes", limit, over=True)


@boxed("limit.level-document-over", "LIMIT-2", twin="limit.entry-at")
def level_document_over(site: Site, box: Box) -> Trial:
    """Documents are read into memory, often by code that never meets the limit."""
    limit = site.limit("entry_bytes", 70_001)
    return _limited(site, box, plus("level.json", _content(limit + 1)), "entry_bytes", limit, over=True)


def _stored(site: Site, step: int, **fields: Any) -> Trial:
    limit = site.limit("entry_bytes", 70_001)
    if limit > 16 * MIB:
        raise Skip("the limit on entry_bytes is too high to reach without compression")
    data = _content(limit + step)
    entry = zip.Entry("long.ogg", data, **fields or {"packed": deflate(data, 0)})
    return Trial(
        zipped(entry), _OVER if step else opens(plus("long.ogg", data)), limits={"entry_bytes": limit}
    )


@case("zip.limit.stored-entry-over", "LIMIT-2", twin="zip.limit.entry-at")
def stored_entry_over(site: Site) -> Trial:
    """A limit kept by the inflater does not see a stored entry."""
    return _stored(site, 1, method=zip.STORED)


@case("zip.limit.incompressible-at", "LIMIT-5", twin="zip.limit.entry-at")
def incompressible_at(site: Site) -> Trial:
    """The limit is on the unpacked size, even where the packed size is larger."""
    return _stored(site, 0)


@boxed("limit.total-at", "LIMIT-3", EVERY_ARCHIVE)
def total_at(site: Site, box: Box) -> Trial:
    """Content of exactly the total is read. Headers and padding are not content."""
    limit = site.limit("total_bytes", 150_001)
    return _limited(site, box, totalling(site, limit), "total_bytes", limit, over=False)


@boxed("limit.total-over", "LIMIT-3", EVERY_ARCHIVE, twin="limit.total-at")
def total_over(site: Site, box: Box) -> Trial:
    """The last entry takes the total one byte over, documents included."""
    limit = site.limit("total_bytes", 150_001)
    return _limited(site, box, totalling(site, limit + 1), "total_bytes", limit, over=True)


@boxed("limit.incompressible-total-at", "LIMIT-5", (*BOTH, PGP_ZIP), twin="limit.total-at")
def incompressible_total_at(site: Site, box: Box) -> Trial:
    """Media does not compress, so a level of exactly the total is a file of somewhat more."""
    if (limit := site.limit("total_bytes", 150_001)) > 16 * MIB:
        raise Skip("the limit on total_bytes is too high to reach without compression")
    files = totalling(site, limit)
    if box is TAR:
        sent = gzip.member(tar.archive(tar.entries(members(files))), level=0)
    else:
        sent = zip.archive(zip.entries(members(files), method=zip.STORED))
    if box is PGP_ZIP:
        sent = LOCK.message(openpgp.literal(sent))
    return box.holding(site, sent, opens(files), limits={"total_bytes": limit})


def _in_folders(files: Files) -> list[Member]:
    """Each file beyond the plain level gets a folder of its own, with an entry for it."""
    apart = [(f"in-{name}", data) for name, data in files.items() if name not in PLAIN]
    return [*members(), *(each for top, data in apart for each in (folder(top), Member(f"{top}/a", data)))]


@boxed("limit.total-over-across-folders", "LIMIT-3", twin="limit.total-at")
def total_over_across_folders(site: Site, box: Box) -> Trial:
    """A total that is kept by a recursive walk starts again in each folder."""
    limit = site.limit("total_bytes", 150_001)
    entries = _in_folders(totalling(site, limit + 1))
    return box.trial(site, entries, _OVER, limits={"total_bytes": limit}, size=limit)


@boxed("limit.entries-over-across-folders", "LIMIT-1", twin="limit.entries-at")
def entries_over_across_folders(site: Site, box: Box) -> Trial:
    """The limit is on the archive, and not on each of its folders."""
    limit = site.limit("entries", 12)
    spread = {
        name if name in PLAIN else f"{index % 3}/{name}": data
        for index, (name, data) in enumerate(counting(limit + 1).items())
    }
    return _limited(site, box, spread, "entries", limit, over=True)


@boxed("limit.first-entry-over", "LIMIT-2", twin="limit.entry-at")
def first_entry_over(site: Site, box: Box) -> Trial:
    """The large entry is in a subfolder and comes first, where a check after the loop does not see it."""
    limit = site.limit("entry_bytes", 70_001)
    files = {"art/long.png": _content(limit + 1), **PLAIN}
    return _limited(site, box, files, "entry_bytes", limit, over=True)


@boxed("limit.metadata-over", "LIMIT-2", twin="limit.entry-at")
def metadata_over(site: Site, box: Box) -> Trial:
    """The metadata is often read first, by the code that peeks."""
    limit = site.limit("entry_bytes", 70_001)
    return _limited(site, box, plus("metadata.json", _content(limit + 1)), "entry_bytes", limit, over=True)


@boxed("limit.total-over-in-one-entry", "LIMIT-3", twin="limit.total-at")
def total_over_in_one_entry(site: Site, box: Box) -> Trial:
    """A total below the entry limit holds even for the first and only entry."""
    limit = site.limit("total_bytes", 150_001)
    return _limited(site, box, {"level.json": _content(limit + 1)}, "total_bytes", limit, over=True)


def _understated(site: Site, twin_limit: str, **fields: Any) -> Trial:
    limit = site.limit(twin_limit, 70_001)
    entry = zip.Entry("long.ogg", _content(limit + 1), **fields)
    return Trial(zipped(entry), _OVER, limits={twin_limit: limit}, size=limit)


@case("zip.limit.size-understated", "LIMIT-4", twin="zip.limit.entry-at")
def size_understated(site: Site) -> Trial:
    """Both headers declare a hundred bytes, and the data inflates past the limit."""
    return _understated(site, "entry_bytes", both={"size": 100})


@case("zip.limit.central-size-understated", "LIMIT-4", twin="zip.limit.entry-at")
def central_size_understated(site: Site) -> Trial:
    """The size that is checked is the central one, and the size that is used is the local one."""
    return _understated(site, "entry_bytes", central={"size": 100})


@case("zip.limit.size-in-descriptor", "LIMIT-4", twin="zip.limit.entry-at")
def size_in_descriptor(site: Site) -> Trial:
    """With a descriptor the local size is zero, which is within any limit."""
    return _understated(site, "entry_bytes", descriptor="4sIII")


@case("zip.limit.size-wraps", "LIMIT-4", twin="zip.limit.entry-at")
def size_wraps(site: Site) -> Trial:
    """A size of 2^64 - 1 is minus one when signed, which is within any limit."""
    return _understated(site, "entry_bytes", zip64=True, both={"size": 2**64 - 1})


@case("zip.limit.total-understated", "LIMIT-4", twin="zip.limit.total-at")
def total_understated(site: Site) -> Trial:
    """Real bytes may be counted for each entry while the total is summed from the headers."""
    limit = site.limit("total_bytes", 150_001)
    entries = [
        zip.from_member(member, both={} if member.name in PLAIN else {"size": 100})
        for member in members(totalling(site, limit + 1))
    ]
    return Trial(zip.archive(entries), _OVER, limits={"total_bytes": limit}, size=limit)


@case("zip.limit.count-understated", "LIMIT-4", twin="zip.limit.entries-at")
def count_understated(site: Site) -> Trial:
    """The end record's count is within the limit, and the directory holds more."""
    limit = site.limit("entries", 12)
    if limit > 0xFFF0:
        raise Skip("the limit on entries is beyond the classic end record")
    data = zip.archive(zip.entries(members(counting(limit + 3))), end={"count": limit, "count_here": limit})
    return Trial(data, opens(counting(limit), or_refused=BROKEN), limits={"entries": limit})


@case("tar.limit.size-in-pax", "LIMIT-4", twin="tar.limit.entry-at")
def size_in_pax(site: Site) -> Trial:
    """The header's size is checked, and then the pax size replaces it."""
    limit = site.limit("entry_bytes", 70_001)
    entry = tar.pax(tar.record("size", str(limit + 1))), tar.entry("long.ogg", _content(limit + 1), size=100)
    return Trial(tgz(*entry), refused(*BROKEN), limits={"entry_bytes": limit}, size=limit)


@case("tar.limit.total-by-duplicates", "LIMIT-4", twin="tar.limit.total-at")
def total_by_duplicates(site: Site) -> Trial:
    """A total summed over a table of names forgets what each duplicate cost to write."""
    limit = site.limit("total_bytes", 150_001)
    entries = members(totalling(site, limit))
    return TAR.trial(site, [*entries, entries[-1]], _OVER, limits={"total_bytes": limit}, size=limit)


def _by_default(site: Site, box: Box, name: str, step: int) -> Trial:
    if any(
        site.offer.get(key, CONFIGURABLE) not in (CONFIGURABLE, value)
        for key, value in PUBLISHED_LIMITS.items()
    ):
        raise Skip("the stated limits are not the published ones")
    amount = PUBLISHED_LIMITS[name] + step
    if name != "entries":
        site.require_full()
    builders: dict[str, Callable[[int], Files]] = {
        "entries": counting,
        "entry_bytes": lambda size: plus("long.ogg", filler(size)),
        "total_bytes": partial(totalling, site),
    }
    files = builders[name](amount)
    size = sum(max(len(data), 4096) for data in files.values())
    return box.trial(site, members(files), _OVER if step else opens(files), limits=None, size=size)


@boxed("default.entries-at", "LIMIT-6")
def default_entries_at(site: Site, box: Box) -> Trial:
    """4096 entries are within the published default."""
    return _by_default(site, box, "entries", 0)


@boxed("default.entries-over", "LIMIT-6", twin="default.entries-at")
def default_entries_over(site: Site, box: Box) -> Trial:
    """With no limits given there are still limits: 4097 entries are refused."""
    return _by_default(site, box, "entries", 1)


@boxed("default.entry-at", "LIMIT-6")
def default_entry_at(site: Site, box: Box) -> Trial:
    """512 MiB, not 512 million bytes, is within the published default."""
    return _by_default(site, box, "entry_bytes", 0)


@boxed("default.entry-over", "LIMIT-6", twin="default.entry-at")
def default_entry_over(site: Site, box: Box) -> Trial:
    """One byte over 512 MiB is refused."""
    return _by_default(site, box, "entry_bytes", 1)


@boxed("default.total-at", "LIMIT-6")
def default_total_at(site: Site, box: Box) -> Trial:
    """1 GiB in all is within the published default."""
    return _by_default(site, box, "total_bytes", 0)


@boxed("default.total-over", "LIMIT-6", twin="default.total-at")
def default_total_over(site: Site, box: Box) -> Trial:
    """One byte over 1 GiB is refused."""
    return _by_default(site, box, "total_bytes", 1)
