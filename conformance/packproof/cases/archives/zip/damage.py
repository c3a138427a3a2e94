"""Zips that are cut short, corrupt, or have fields that make no sense."""

import struct
from typing import Any

from packproof.cases.archives.expectations import BROKEN, UNSAFE, should_refuse
from packproof.forges import zip
from packproof.forges.compression import crc32, deflate
from packproof.forges.plain import LEVEL, OTHER, PAYLOAD, PLAIN, SONG, members, plus, without, zipped
from packproof.model.case import case
from packproof.model.content import flipped, noise
from packproof.model.context import Context
from packproof.model.outcomes import Expect, Files, opens, refused
from packproof.model.protocol import DAMAGED, REFUSALS
from packproof.model.trial import Trial

_NOTES = plus("notes.txt")
_DIRECTORY = b"PK\1\2"


def _cut_in_last_entry(at: int, **each: Any) -> Trial:
    data = zipped(each=each)
    return Trial(data[: data.rindex(b"PK\3\4") + at], refused(*BROKEN))


def _cut_after_content(signature: bytes, at: int, **options: Any) -> Trial:
    data = zipped(**options)
    return Trial(data[: data.rindex(signature) + at], should_refuse(PLAIN))


def _notes(**fields: Any) -> bytes:
    return zipped(zip.Entry("notes.txt", PAYLOAD, **fields))


def _survives(data: bytes, files: Files = PLAIN) -> Trial:
    """The field is nonsense, and a reader that never looks at it still finds the right files."""
    return Trial(data, opens(files, or_refused=REFUSALS))


@case("zip.cut.signature-only", "DATA-1")
def signature_only(context: Context) -> Trial:
    """Four bytes are enough to be sniffed as a zip, and to be read past."""
    return Trial(b"PK\3\4", refused(*BROKEN))


@case("zip.cut.between-entries", "DATA-1")
def between_entries(context: Context) -> Trial:
    """A reader that streams local headers takes the end of the file for the end of the entries."""
    return _cut_in_last_entry(0)


@case("zip.cut.in-local-header", "DATA-1")
def in_local_header(context: Context) -> Trial:
    """A short read of a header is easily taken for a clean end."""
    return _cut_in_last_entry(14)


@case("zip.cut.in-name", "DATA-1")
def in_name(context: Context) -> Trial:
    """Half a name is still a valid name."""
    return _cut_in_last_entry(34)


@case("zip.cut.before-data", "DATA-1")
def before_data(context: Context) -> Trial:
    """A whole header with no data after it is not an empty file."""
    return _cut_in_last_entry(38)


@case("zip.cut.in-deflated-data", "DATA-1")
def in_deflated_data(context: Context) -> Trial:
    """An inflater gives what it has and no error, unless it is asked whether the stream ended."""
    return _cut_in_last_entry(900)


@case("zip.cut.in-stored-data", "DATA-1", control="zip.read.stored")
def in_stored_data(context: Context) -> Trial:
    """A copy of stored data stops quietly at the end of the file."""
    return _cut_in_last_entry(900, method=zip.STORED)


@case("zip.cut.deflate-stream", "DATA-1")
def deflate_stream(context: Context) -> Trial:
    """The zip is whole, but one entry's deflate stream stops short of its content."""
    return Trial(zipped(zip.Entry("long.ogg", SONG, packed=deflate(SONG)[:900])), refused(DAMAGED))


@case("zip.cut.front", "DATA-1")
def front(context: Context) -> Trial:
    """With its first entry gone the file still starts and ends like a zip."""
    data = zipped()
    return Trial(data[data.index(b"PK\3\4", 1) :], refused(*BROKEN))


@case("zip.cut.in-descriptor", "HARD-4", control="zip.read.descriptors")
def in_descriptor(context: Context) -> Trial:
    """The last entry's data is whole, and the only record of its CRC is not."""
    return _cut_after_content(b"PK\7\x08", 6, each={"descriptor": "4sIII"})


@case("zip.cut.before-directory", "HARD-4")
def before_directory(context: Context) -> Trial:
    """With no central directory, nothing says that these were all the entries."""
    return Trial(zipped().partition(_DIRECTORY)[0], should_refuse(PLAIN))


@case("zip.cut.in-directory", "HARD-4")
def in_directory(context: Context) -> Trial:
    """Salvaging what is left of the directory loses the entries that it no longer lists."""
    return _cut_after_content(_DIRECTORY, 20)


@case("zip.cut.in-end-record", "HARD-4")
def in_end_record(context: Context) -> Trial:
    """The end record's signature is there to be found, and its fields are not."""
    return _cut_after_content(b"PK\5\6", 12)


@case("zip.cut.in-comment", "HARD-4", control="zip.read.comment")
def in_comment(context: Context) -> Trial:
    """The comment is shorter than the end record says."""
    return _cut_after_content(b"PK\5\6", 30, end={"comment": noise(40)})


@case("zip.damage.stored-content", "DATA-2", control="zip.read.stored")
def stored_content(context: Context) -> Trial:
    """One flipped bit in a stored entry shows only in the CRC."""
    return Trial(_notes(method=zip.STORED, packed=flipped(PAYLOAD, 9)), refused(DAMAGED))


@case("zip.damage.deflated-content", "DATA-2")
def deflated_content(context: Context) -> Trial:
    """Other content of the same length, soundly deflated, shows only in the CRC."""
    return Trial(_notes(packed=deflate(OTHER)), refused(DAMAGED))


@case("zip.damage.last-entry", "DATA-2")
def last_entry(context: Context) -> Trial:
    """A CRC that is checked on moving to the next entry is never checked for the last."""
    entries = [*zip.entries(members()), zip.Entry("notes.txt", PAYLOAD, packed=deflate(OTHER))]
    return Trial(zip.archive(entries), refused(DAMAGED))


@case("zip.damage.level-document", "DATA-2")
def level_document(context: Context) -> Trial:
    """Documents are often read by other code than media is."""
    document = zip.Entry("level.json", LEVEL, packed=deflate(flipped(LEVEL, 5)))
    return Trial(zip.archive([document, *zip.entries(members(without("level.json")))]), refused(DAMAGED))


@case("zip.damage.large-entry", "DATA-2", control="zip.read.large-file")
def large_entry(context: Context) -> Trial:
    """A separate path for large entries can stream them out with no CRC."""
    data = noise(3 * 2**20)
    return Trial(zipped(zip.Entry("long.ogg", data, packed=deflate(flipped(data, -5), 0))), refused(DAMAGED))


@case("zip.damage.under-descriptor", "DATA-2", control="zip.read.descriptors")
def under_descriptor(context: Context) -> Trial:
    """With a descriptor the local CRC is zero, which must not turn the check off."""
    return Trial(_notes(packed=deflate(OTHER), descriptor="4sIII"), refused(DAMAGED))


@case("zip.damage.crc-zero", "DATA-2")
def crc_zero(context: Context) -> Trial:
    """A CRC of zero means 'none' only in AE-2. Here it is a wrong CRC over altered content."""
    return Trial(_notes(packed=deflate(OTHER), both={"crc": 0}), refused(DAMAGED))


@case("zip.damage.deflate-block", "DATA-2")
def deflate_block(context: Context) -> Trial:
    """A block of an invalid type makes the inflater throw an error of its own kind."""
    return Trial(_notes(packed=b"\7" + deflate(PAYLOAD)[1:]), refused(DAMAGED))


@case("zip.damage.deflate-distance", "DATA-2")
def deflate_distance(context: Context) -> Trial:
    """A match that reaches back before the start copies whatever the last entry left in the window."""
    return Trial(zipped(zip.Entry("notes.txt", b"aaa", packed=b"\3\2\0")), refused(DAMAGED))


@case("zip.damage.crc-only", "HARD-4")
def crc_only(context: Context) -> Trial:
    """The content is intact and the CRC is not, and a reader cannot know which."""
    return Trial(_notes(both={"crc": crc32(PAYLOAD) ^ 0x8000_0000}), should_refuse(_NOTES))


@case("zip.damage.crc-of-empty-file", "HARD-4", control="zip.read.empty-file")
def crc_of_empty_file(context: Context) -> Trial:
    """A check inside the read loop never runs for an entry with no data."""
    entry = zip.Entry("notes.txt", method=zip.STORED, both={"crc": crc32(PAYLOAD)})
    return Trial(zipped(entry), should_refuse(plus("notes.txt", b"")))


@case("zip.damage.size-overstated", "HARD-4")
def size_overstated(context: Context) -> Trial:
    """The data is shorter than declared, and a buffer of the declared size would pad it."""
    return Trial(_notes(both={"size": len(PAYLOAD) + 100}), should_refuse(_NOTES))


@case("zip.damage.size-understated", "HARD-4")
def size_understated(context: Context) -> Trial:
    """The data is longer than declared, and stopping at the declared size would cut it."""
    return Trial(_notes(both={"size": len(PAYLOAD) - 10}), should_refuse(_NOTES))


@case("zip.damage.size-zero", "HARD-4")
def size_zero(context: Context) -> Trial:
    """A short cut for a declared size of zero writes an empty file and never looks at the data."""
    return Trial(_notes(both={"size": 0}), should_refuse(_NOTES))


@case("zip.damage.no-final-block", "HARD-4")
def no_final_block(context: Context) -> Trial:
    """All the content inflates, and the stream never says that it has ended."""
    return Trial(_notes(packed=flipped(deflate(PAYLOAD, 0), 0)), should_refuse(_NOTES))


@case("zip.damage.local-signature", "HARD-4")
def local_signature(context: Context) -> Trial:
    """A streaming reader stops at a bad local signature as if it had reached the directory."""
    return Trial(_notes(local={"signature": b"PK\3\5"}), should_refuse(_NOTES))


@case("zip.damage.central-signature", "HARD-4")
def central_signature(context: Context) -> Trial:
    """A loop that runs while the signature matches drops this entry and all after it."""
    return Trial(_notes(central={"signature": b"PK\1\3"}), should_refuse(_NOTES))


@case("zip.content.unknown-method", "SAFE-3")
def unknown_method(context: Context) -> Trial:
    """An entry in an unknown method is neither skipped nor copied out as if it were stored."""
    return Trial(_notes(method=77, packed=deflate(PAYLOAD)), Expect([_NOTES], UNSAFE))


@case("zip.content.strong-encryption", "SAFE-3")
def strong_encryption(context: Context) -> Trial:
    """An entry under a cipher that the reader lacks is neither skipped nor copied out encrypted."""
    return Trial(_notes(method=zip.STORED, packed=OTHER, flags=0x41, both={"version": 50}), refused())


@case("zip.content.last-part-of-split", "SAFE-3")
def last_part_of_split(context: Context) -> Trial:
    """The last part of a split zip lists entries whose data is in another file."""
    elsewhere = zip.Entry("notes.txt", PAYLOAD, present=False, central={"offset": 4})
    return Trial(
        zipped(elsewhere, each={"central": {"disk": 1}}, end={"disk": 1, "start_disk": 1}), refused(*BROKEN)
    )


@case("zip.content.entry-on-other-disk", "SAFE-3")
def entry_on_other_disk(context: Context) -> Trial:
    """One entry is said to be on another disk, and its offset leads to a different entry on this one."""
    elsewhere = zip.Entry("notes.txt", PAYLOAD, present=False, central={"disk": 1})
    return Trial(zipped(elsewhere), refused(*BROKEN))


@case("zip.field.offset-past-end", "SAFE-2")
def offset_past_end(context: Context) -> Trial:
    """An entry's offset lies beyond the file, and is negative if read as signed."""
    return _survives(_notes(central={"offset": 0xFFFF_FFF0}), _NOTES)


@case("zip.field.offset-huge", "SAFE-2", control="zip.read.zip64-extras")
def offset_huge(context: Context) -> Trial:
    """A 64-bit offset with its top bit set makes a seek throw."""
    return _survives(_notes(zip64=True, central={"offset": 2**64 - 2}), _NOTES)


@case("zip.field.packed-size-past-end", "SAFE-2")
def packed_size_past_end(context: Context) -> Trial:
    """A loop that reads until it has the compressed size spins at the end of the file."""
    return _survives(_notes(both={"packed_size": 0x7FFF_0000}), _NOTES)


@case("zip.field.size-huge", "SAFE-2", control="zip.read.zip64-extras")
def size_huge(context: Context) -> Trial:
    """A declared size of 2^63 is negative when signed, and cannot be allocated when it is not."""
    return _survives(_notes(zip64=True, both={"size": 2**63}), _NOTES)


@case("zip.field.name-past-end", "SAFE-2")
def name_past_end(context: Context) -> Trial:
    """A name's length runs past the central directory."""
    return _survives(_notes(central={"name_size": 0xFFFF}), _NOTES)


@case("zip.field.local-extra-past-end", "SAFE-2")
def local_extra_past_end(context: Context) -> Trial:
    """A local extra field's length puts the data beyond the file."""
    return _survives(_notes(local={"extra_size": 0xFFFF}), _NOTES)


@case("zip.field.comment-swallows-entries", "SAFE-3")
def comment_swallows_entries(context: Context) -> Trial:
    """An entry's comment length runs over the headers after it, which then go missing."""
    return _survives(_notes(central={"comment_size": 0x4000}), _NOTES)


@case("zip.field.extra-overruns", "SAFE-2")
def extra_overruns(context: Context) -> Trial:
    """An extra field claims more bytes than its header has."""
    return _survives(_notes(extra=struct.pack("<HH", 0x5455, 0xFFFC) + b"\1"), _NOTES)


@case("zip.field.zip64-extra-short", "SAFE-2")
def zip64_extra_short(context: Context) -> Trial:
    """Two sizes are left to a zip64 extra that holds half of one."""
    return _survives(
        _notes(central={"size": zip.ONES, "packed_size": zip.ONES, "extra": zip.extra(1, bytes(4))}), _NOTES
    )


@case("zip.field.zip64-extra-missing", "SAFE-2")
def zip64_extra_missing(context: Context) -> Trial:
    """The sizes are left to a zip64 extra that is not there."""
    return _survives(_notes(central={"size": zip.ONES, "packed_size": zip.ONES}), _NOTES)


@case("zip.field.unicode-extra-short", "SAFE-2")
def unicode_extra_short(context: Context) -> Trial:
    """A Unicode Path extra ends before its CRC."""
    return _survives(_notes(extra=zip.extra(0x7075, b"\1\0")), _NOTES)


@case("zip.field.directory-past-end", "SAFE-2")
def directory_past_end(context: Context) -> Trial:
    """The end record puts the central directory beyond the file."""
    return _survives(zipped(end={"offset": 0x7FFF_FFF0}))


@case("zip.field.directory-size-huge", "SAFE-2")
def directory_size_huge(context: Context) -> Trial:
    """A central directory larger than the file starts at a negative offset, and is allocated whole."""
    return _survives(zipped(end={"size": 0xFFFF_FFF0}))


@case("zip.field.count-huge", "SAFE-2", control="zip.read.zip64-end")
def count_huge(context: Context) -> Trial:
    """A table sized from the declared count of entries cannot be allocated."""
    return _survives(
        zipped(end={"count": 0xFFFF, "count_here": 0xFFFF}, end64={"count": 2**40, "count_here": 2**40})
    )


@case("zip.field.locator-past-end", "SAFE-2", control="zip.read.zip64-end")
def locator_past_end(context: Context) -> Trial:
    """The zip64 locator points far beyond the file."""
    return _survives(zipped(end={"offset": zip.ONES}, end64={"located_at": 2**63}))


@case("zip.field.many-disks", "SAFE-2", control="zip.read.zip64-end")
def many_disks(context: Context) -> Trial:
    """The zip64 locator says that there are four billion parts."""
    return _survives(zipped(end64={"disks": zip.ONES}))


@case("zip.field.impossible-date", "SAFE-2")
def impossible_date(context: Context) -> Trial:
    """The fifteenth month, at 31 o'clock, makes a calendar throw."""
    return _survives(_notes(both={"date": 0xFFFF, "time": 0xFFFF}), _NOTES)


@case("zip.field.version-from-the-future", "SAFE-2")
def version_from_the_future(context: Context) -> Trial:
    """A version that no reader has is refused by some libraries with an error of another kind."""
    return _survives(_notes(both={"version": 255}), _NOTES)


@case("zip.damage.zip64-content", "DATA-2", control="zip.read.zip64-extras")
def zip64_content(context: Context) -> Trial:
    """zip64 entries often have a copying loop of their own, which needs the CRC too."""
    entry = zip.Entry("notes.txt", PAYLOAD, packed=deflate(OTHER), zip64=True)
    return Trial(zipped(entry), refused(DAMAGED))
