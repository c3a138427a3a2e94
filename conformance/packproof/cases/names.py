"""Names that are harmless but odd, malformed, or too much alike."""

import unicodedata
from typing import Any

from ..case import case
from ..forges import tar, zip
from ..forges.members import Member, Name, folder
from ..forges.rope import noise
from ..protocol import REFUSALS
from ..site import Site
from ..trial import Expect, Trial, opens
from .kit import (
    BOTH,
    EVERY_ARCHIVE,
    FOLDER,
    HOSTILE,
    LEVEL,
    OTHER,
    PAYLOAD,
    PLAIN,
    UNSAFE,
    ZIP,
    Box,
    around,
    boxed,
    members,
    plus,
    should_refuse,
    stays_inside,
    tgz,
    zipped,
)

_SHAPES = (*BOTH, FOLDER)
_DECOMPOSED = unicodedata.normalize("NFD", "mañana.ogg")


def _kept(site: Site, box: Box, *names: str) -> Trial:
    files = PLAIN | {name: noise(40, name) for name in names}
    return box.trial(site, members(files), opens(files))


@boxed("name.double-dots-inside", "READ-8", _SHAPES)
def double_dots_inside(site: Site, box: Box) -> Trial:
    """Two dots climb only as a whole part. A substring test refuses an ellipsis."""
    return _kept(site, box, "wait...ogg", "v1..2/a..b.txt")


@boxed("name.leading-double-dots", "READ-8")
def leading_double_dots(site: Site, box: Box) -> Trial:
    """A test that the relative path starts with '..' refuses a name that merely begins so."""
    return _kept(site, box, "..and more.ogg", "...folder/a.txt")


@boxed("name.leading-dot", "READ-8", _SHAPES)
def leading_dot(site: Site, box: Box) -> Trial:
    """Stripping './' as a set of characters takes the dot off a hidden file."""
    return _kept(site, box, ".credits", ".notes/a.txt")


@boxed("name.punctuation", "READ-8", _SHAPES)
def punctuation(site: Site, box: Box) -> Trial:
    """Song titles hold spaces and punctuation that mean something to a shell, a glob or a URL."""
    return _kept(
        site, box, "Don't Stop (remix) [2] & more; #1 100%25 {a,b} $x+y=z!.ogg", "-rf", " spaced.txt"
    )


@boxed("name.decomposed", "READ-8", twin="read.utf8-names")
def decomposed(site: Site, box: Box) -> Trial:
    """A Mac hands names back decomposed. They are the same names."""
    return _kept(site, box, _DECOMPOSED)


@boxed("name.long", "READ-8")
def long(site: Site, box: Box) -> Trial:
    """A name longer than the game's 100 bytes, up to the 255 that file systems hold, is not cut."""
    return _kept(site, box, "n" * 251 + ".ogg", "n" * 251 + ".png")


@boxed("name.deep", "READ-8", _SHAPES)
def deep(site: Site, box: Box) -> Trial:
    """Twenty folders deep is unusual and harmless."""
    return _kept(site, box, "a/" * 20 + "b.txt")


@boxed("name.shared-prefix", "READ-8")
def shared_prefix(site: Site, box: Box) -> Trial:
    """A file 'art' would clash with 'art/x'. It does not clash with 'artwork/x' or 'art.png'."""
    return _kept(site, box, "art", "artwork/x.png", "art.png")


@boxed("name.like-litter", "READ-8", _SHAPES)
def like_litter(site: Site, box: Box) -> Trial:
    """A reader that stages under '.tmp' or '.part' names, or tidies them away, loses real files."""
    return _kept(site, box, "song.ogg.tmp", "song.ogg.part", "song.ogg.bak", "song.ogg~", "tmp/a.txt")


@boxed("name.litter-first", "READ-8")
def litter_first(site: Site, box: Box) -> Trial:
    """A file that is written as 'x.tmp' and renamed takes the place of an 'x.tmp' that came before."""
    return _kept(site, box, *(f"notes.txt{ending}" for ending in (".tmp", ".part", ".new", "~", "")))


@boxed("name.longer-in-bytes", "SAFE-3", twin="read.utf8-names")
def longer_in_bytes(site: Site, box: Box) -> Trial:
    """Windows holds names that take over 255 bytes here. Skipping them or cutting them alike loses a file."""
    files = PLAIN | {f"{'歌' * 90}{number}.ogg": noise(40, str(number)) for number in range(2)}
    return box.trial(site, members(files), Expect([files], REFUSALS, any_names=True))


@boxed("name.object-keys", "READ-8")
def object_keys(site: Site, box: Box) -> Trial:
    """A JavaScript object used as a set of names already holds these."""
    return _kept(site, box, "__proto__", "constructor", "toString/a.txt")


@boxed("name.not-on-windows", "READ-8")
def not_on_windows(site: Site, box: Box) -> Trial:
    """Names that only Windows cannot hold may be kept, renamed or refused, but not lost."""
    files = PLAIN | {name: noise(40, name) for name in ("What?.ogg", "CON", "ab:c", "end.")}
    return box.trial(site, members(files), Expect([files], UNSAFE, any_names=True))


@case("zip.name.backslashes", "READ-8")
def backslashes(site: Site) -> Trial:
    """PowerShell 5 separates folders with backslashes, and ends a folder entry with one."""
    dos: dict[str, Any] = {"host": zip.DOS, "attributes": 0}
    entries = zip.Entry("art\\", method=zip.STORED, **dos), zip.Entry("art\\sky.png", PAYLOAD, **dos)
    return Trial(zipped(*entries, each=dos), opens(plus("art/sky.png")))


@case("zip.name.utf8-unflagged", "READ-8")
def utf8_unflagged(site: Site) -> Trial:
    """macOS writes UTF-8 names and does not say so. By the specification they are CP437."""
    raw = "песня.ogg".encode()
    return Trial(
        zipped(zip.Entry(raw, PAYLOAD)),
        opens(plus(raw.decode()), plus(raw.decode("cp437")), or_refused=UNSAFE),
    )


@boxed("name.legacy-code-page", "READ-8")
def legacy_code_page(site: Site, box: Box) -> Trial:
    """Nothing says that these names are CP866. Replacing the bad bytes makes two files into one."""
    entries = around(Member("да.txt".encode("cp866"), PAYLOAD), Member("он.txt".encode("cp866"), OTHER))
    return box.trial(site, entries, Expect([plus("1") | {"2": OTHER}], UNSAFE, any_names=True))


@case("zip.name.backslash-trail-byte", "READ-8")
def backslash_trail_byte(site: Site) -> Trial:
    """In CP932 a character's second byte can be 0x5C. The file may be refused or misnamed, but not lost."""
    entry = zip.Entry("表紙.png".encode("cp932"), PAYLOAD, host=zip.DOS, attributes=0x20)
    return Trial(zipped(entry), Expect([plus("cover")], UNSAFE, any_names=True))


@case("zip.name.unicode-extra", "READ-8")
def unicode_extra(site: Site) -> Trial:
    """WinZip keeps a legacy name in the header and the true one in the Unicode Path extra."""
    entry = zip.Entry("__.ogg", PAYLOAD, extra=zip.unicode_path("__.ogg", "歌曲.ogg"))
    return Trial(zipped(entry), opens(plus("歌曲.ogg")))


@case("zip.name.stale-unicode-extra", "READ-8")
def stale_unicode_extra(site: Site) -> Trial:
    """A tool that renames an entry leaves the old extra behind, and its CRC says to ignore it."""
    return Trial(
        zipped(zip.Entry("new.ogg", PAYLOAD, extra=zip.unicode_path("old.ogg", "é.ogg"))),
        opens(plus("new.ogg")),
    )


@case("zip.name.empty-unicode-extra", "READ-8")
def empty_unicode_extra(site: Site) -> Trial:
    """To Info-ZIP a Unicode Path extra with no name says that the header's own is UTF-8."""
    entry = zip.Entry("notes.txt", PAYLOAD, extra=zip.unicode_path("notes.txt", ""))
    # Others find an empty name there, and HARD-7 lets an extractor drop such an entry.
    return Trial(zipped(entry), Expect([plus("notes.txt")], UNSAFE, tolerated=[PLAIN]))


def _malformed(site: Site, box: Box, name: Name) -> Trial:
    return box.trial(site, around(Member(name, PAYLOAD)), HOSTILE)


@boxed("name.empty", "HARD-7")
def empty(site: Site, box: Box) -> Trial:
    """An empty name joined to the store is the store itself."""
    return _malformed(site, box, "")


@boxed("name.only-a-dot", "HARD-7")
def only_a_dot(site: Site, box: Box) -> Trial:
    """A file named '.' asks to replace the store."""
    return _malformed(site, box, ".")


@boxed("name.ends-in-a-dot-part", "HARD-7")
def ends_in_a_dot_part(site: Site, box: Box) -> Trial:
    """'art/.' is a folder to the system, and a file once its dot is tidied away."""
    return _malformed(site, box, "art/.")


@boxed("name.empty-part", "HARD-7")
def empty_part(site: Site, box: Box) -> Trial:
    """'a//b' is a second spelling of 'a/b', which slips past a table of names."""
    return _malformed(site, box, "art//sky.png")


@boxed("name.climbs-and-returns", "HARD-7")
def climbs_and_returns(site: Site, box: Box) -> Trial:
    """'a/../b' stays inside only while 'a' is no link, and no archiver writes it."""
    return _malformed(site, box, "art/../notes.txt")


@boxed("name.terminal-escape", "HARD-7")
def terminal_escape(site: Site, box: Box) -> Trial:
    """A name with an escape sequence acts on the terminal of whoever lists the folder."""
    return _malformed(site, box, "notes\x1b[31m<b>.txt")


@boxed("name.trailing-newline", "HARD-7")
def trailing_newline(site: Site, box: Box) -> Trial:
    """In many pattern languages '$' matches before a final newline."""
    return _malformed(site, box, "notes.txt\n")


@boxed("name.delete-character", "HARD-7")
def delete_character(site: Site, box: Box) -> Trial:
    """U+007F is a control character too, though it is not below the space."""
    return _malformed(site, box, "notes\x7f.txt")


@case("zip.name.nul", "HARD-7")
def nul(site: Site) -> Trial:
    """A name that passes a check as a picture is cut at its NUL into a script."""
    return _malformed(site, ZIP, "notes.sh\0.png")


@case("tar.name.nul-in-pax-path", "HARD-7", twin="tar.read.pax-path")
def nul_in_pax_path(site: Site) -> Trial:
    """A pax value is counted, not terminated, so it can hold a NUL."""
    return Trial(tgz(tar.pax(tar.record("path", "notes.sh\0.png")), tar.entry("notes", PAYLOAD)), HOSTILE)


@case("zip.name.flagged-but-not-utf8", "SAFE-2")
def flagged_but_not_utf8(site: Site) -> Trial:
    """A name that claims to be UTF-8 and is not makes a strict decoder throw."""
    return Trial(zipped(zip.Entry(b"bad\xff\xed\xa0\x80.txt", PAYLOAD, flags=zip.UTF8)), stays_inside())


@boxed("name.part-too-long", "SAFE-2")
def part_too_long(site: Site, box: Box) -> Trial:
    """No file system holds a part of 300 bytes, and its error must become a result."""
    return box.trial(site, around(Member("n" * 300, PAYLOAD)), stays_inside())


@boxed("name.too-deep", "SAFE-2")
def too_deep(site: Site, box: Box) -> Trial:
    """Three thousand folders overflow PATH_MAX, and the stack of anything that recurses over them."""
    return box.trial(site, around(Member("a/" * 3000 + "b.txt", PAYLOAD)), stays_inside())


def _colliding(site: Site, box: Box, first: str, second: str) -> Trial:
    either = [plus(name, data) for name in (first, second) for data in (PAYLOAD, OTHER)]
    both = plus(first) | {second: OTHER}
    entries = around(Member(first, PAYLOAD), Member(second, OTHER))
    return box.trial(site, entries, should_refuse(both, *either, results=UNSAFE))


def _duplicated(
    site: Site, box: Box, name: str, again: str, first: bytes = PAYLOAD, second: bytes = OTHER
) -> Trial:
    either = [plus(name, first), plus(name, second)]
    entries = [*members(either[0]), Member(again, second)]
    return box.trial(site, entries, Expect(refusals=UNSAFE, tolerated=either, extractor_readings=either))


@boxed("collision.duplicate", "HARD-2", EVERY_ARCHIVE)
def duplicate(site: Site, box: Box) -> Trial:
    """One program checks the first of two entries with one name, and another uses the last."""
    return _duplicated(site, box, "notes.txt", "notes.txt")


@boxed("collision.duplicate-shorter", "HARD-2")
def duplicate_shorter(site: Site, box: Box) -> Trial:
    """A shorter duplicate written without truncating keeps the tail of the first."""
    return _duplicated(site, box, "notes.txt", "notes.txt", second=b"short")


@boxed("collision.duplicate-level", "HARD-2")
def duplicate_level(site: Site, box: Box) -> Trial:
    """Documents often take a path of their own, past the table of names."""
    return _duplicated(site, box, "level.json", "level.json", LEVEL, b'{"g":1,"v":{}}')


@boxed("collision.leading-dot", "HARD-2")
def duplicate_behind_dot(site: Site, box: Box) -> Trial:
    """'./a' and 'a' are one file, and two keys in a table made before the dot is stripped."""
    return _duplicated(site, box, "notes.txt", "./notes.txt")


@case("zip.collision.slashes", "HARD-2")
def duplicate_by_slashes(site: Site) -> Trial:
    """'a/b' and its backslash spelling are one file once the slashes are turned."""
    either = [plus("art/sky.png", PAYLOAD), plus("art/sky.png", OTHER)]
    both = either[0] | {"art\\sky.png": OTHER}
    expect = Expect(refusals=UNSAFE, tolerated=[*either, both], extractor_readings=[*either, both])
    return ZIP.trial(site, members(both), expect)


@boxed("collision.case", "HARD-2")
def by_case(site: Site, box: Box) -> Trial:
    """Two files here are one on Windows and macOS."""
    return _colliding(site, box, "notes.txt", "NOTES.txt")


@boxed("collision.case-beyond-ascii", "HARD-2", twin="read.utf8-names")
def by_case_beyond_ascii(site: Site, box: Box) -> Trial:
    """Lower-casing only A to Z misses the other alphabets."""
    return _colliding(site, box, "песня.ogg", "ПЕСНЯ.ogg")


@boxed("collision.full-case-fold", "HARD-2", twin="read.utf8-names")
def by_full_case_fold(site: Site, box: Box) -> Trial:
    """APFS takes 'ß' for 'ss', which lower-casing does not."""
    return _colliding(site, box, "straße.png", "strasse.png")


@boxed("collision.unicode-form", "HARD-2", twin="read.utf8-names")
def by_unicode_form(site: Site, box: Box) -> Trial:
    """The composed and decomposed spellings of a name are one file on macOS."""
    return _colliding(site, box, "mañana.ogg", _DECOMPOSED)


def _clashing(site: Site, box: Box, *entries: Member) -> Trial:
    return box.trial(site, around(*entries), HOSTILE)


@boxed("collision.file-then-folder", "HARD-2")
def file_then_folder(site: Site, box: Box) -> Trial:
    """'a' and 'a/b' both fit in a table of names, and not on a disk."""
    return _clashing(site, box, Member("art", PAYLOAD), Member("art/sky.png", OTHER))


@boxed("collision.folder-then-file", "HARD-2")
def folder_then_file(site: Site, box: Box) -> Trial:
    """A file over a folder that holds something fails on disk, or takes the folder's content with it."""
    return _clashing(site, box, Member("art/sky.png", OTHER), Member("art", PAYLOAD))


@boxed("collision.folder-entry-over-file", "HARD-2", twin="read.folders")
def folder_entry_over_file(site: Site, box: Box) -> Trial:
    """A folder entry with a file's name may remove that file to make room."""
    return _clashing(site, box, Member("art", PAYLOAD), folder("art"))
