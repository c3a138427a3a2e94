"""Botched checksums, MACs and ends of data."""

import zlib
from contextlib import suppress

from ..sound.openpgp import spooled
from ..sound.reader import Extractor, Reader
from ..sound.streams import UNSUPPORTED, Refused, Stream, drain, inflate, need, until_refused
from ..sound.tar import KINDS
from ..sound.zip import stream_at
from . import breaks, skipped


@breaks("DATA-1")
class AcceptsAShortTarEntry(Extractor):
    def tar_content(self, stream, size):
        return stream.up_to(size)

    def tar_padding(self, stream, size):
        stream.read(-size % 512)


@breaks("DATA-1")
class TakesAShortHeaderForTheEnd(Extractor):
    def tar_block(self, stream):
        block = stream.read(512)
        return block if len(block) == 512 else b""


@breaks("DATA-1")
class TakesACutGzipForTheEnd(Extractor):
    """Shows only where the cut falls between two entries."""

    def gzip_body(self, stream):
        return until_refused(inflate(stream))

    def gzip_trailer(self, stream, crc, size):
        if stream.peek():
            super().gzip_trailer(stream, crc, size)


@breaks("DATA-1")
class ForgetsAPendingLongName(Extractor):
    check_nothing_pending = skipped


@breaks("DATA-1")
class SalvagesAZipWithNoDirectory(Extractor):
    def zip_entries(self, file):
        if b"PK\x05\x06" in stream_at(file, max(0, file.seek(0, 2) - 66000)).read(66000):
            return super().zip_entries(file)
        return until_refused(self.salvage(file))

    def salvage(self, file):
        stream = stream_at(file, 0)
        while True:
            record = self.local_header(stream)
            record.start, record.host = stream.position, 0
            drain(stream.take(record.packed))
            yield self.zip_entry(file, record)


@breaks("DATA-1")
class KeepsWhatACutMessageGave(Reader):
    def decrypt_level(self, name):
        try:
            super().decrypt_level(name)
        except Refused as refusal:
            need(str(refusal) == "cut short", str(refusal), refusal.result)


@breaks("DATA-2")
class ChecksNoStoredCrc(Extractor):
    def has_crc(self, record):
        return record.method != 0 and super().has_crc(record)


@breaks("DATA-2")
class ChecksNoDeflatedCrc(Extractor):
    def has_crc(self, record):
        return record.method != 8 and super().has_crc(record)


@breaks("DATA-2")
class ChecksNoCrcBehindADescriptor(Extractor):
    def has_crc(self, record):
        return not record.flags & 8 and super().has_crc(record)


@breaks("DATA-2")
class TakesAZeroCrcForNone(Extractor):
    def has_crc(self, record):
        return record.crc != 0 and super().has_crc(record)


@breaks("DATA-2")
class ChecksNoCrcOfLargeEntries(Extractor):
    def has_crc(self, record):
        return record.size <= 1 << 20 and super().has_crc(record)


@breaks("DATA-2")
class ChecksNoZip64Crc(Extractor):
    def has_crc(self, record):
        return 1 not in record.extras and super().has_crc(record)


@breaks("DATA-2")
class ChecksOnlyTheDocumentsCrc(Reader):
    def has_crc(self, record):
        return record.name.endswith(b".json") and super().has_crc(record)


@breaks("DATA-2")
class ChecksOnlyTheMediasCrc(Reader):
    def has_crc(self, record):
        return not record.name.endswith(b".json") and super().has_crc(record)


@breaks("DATA-2")
class LeavesTheCrcToTheMdc(Extractor):
    def has_crc(self, record):
        return "OpenPgp" not in self.layers and super().has_crc(record)


@breaks("DATA-2")
class ChecksNoZipCryptoCrc(Extractor):
    def has_crc(self, record):
        return not record.flags & 1


@breaks("DATA-2")
class ChecksNoGzipCrc(Extractor):
    check_gzip_crc = skipped


@breaks("DATA-2")
class StopsBeforeTheGzipTrailer(Extractor):
    tar_end = skipped


@breaks("DATA-2")
class ChecksOnlyTheLastMembersCrc(Extractor):
    def gzip_trailer(self, stream, crc, size):
        stated = stream.exact(8)
        if not stream.peek():
            super().gzip_trailer(Stream([stated]), crc, size)


@breaks("DATA-2")
class ChecksOnlyTheFirstMembersCrc(Extractor):
    def gzip_member(self, stream):
        self.is_first = stream.position == 0
        return super().gzip_member(stream)

    def check_gzip_crc(self, stated, crc):
        need(stated == crc or not self.is_first, "a wrong gzip CRC")


@breaks("DATA-2")
class ChecksNoTarChecksum(Extractor):
    check_tar_checksum = skipped


@breaks("DATA-2")
class ChecksOnlyTheFirstTarChecksum(Extractor):
    def check_tar_checksum(self, block):
        if not self.entries:
            super().check_tar_checksum(block)


@breaks("DATA-2")
class TakesABadHeaderForTheEnd(Extractor):
    def tar_block(self, stream):
        block = super().tar_block(stream)
        try:
            if any(block) and self.entries:
                self.check_tar_checksum(block)
        except Refused:
            drain(stream.up_to(1 << 24))
            return b""
        return block


@breaks("DATA-3")
class ChecksNoHmac(Extractor):
    check_hmac = skipped


@breaks("DATA-3")
class ChecksNoHmacOfEmptyEntries(Extractor):
    def check_hmac(self, record, stated, computed):
        need(stated == computed or not record.size, "a wrong HMAC")


@breaks("DATA-3")
class ChecksNoHmacOfDeflatedEntries(Extractor):
    """The inflater stops at its stream's end, and nothing reads on to the HMAC."""

    def check_hmac(self, record, stated, computed):
        need(stated == computed or record.extras[0x9901][5] == 8, "a wrong HMAC")


@breaks("DATA-3")
class ChecksNoHmacOfStoredEntries(Extractor):
    def check_hmac(self, record, stated, computed):
        need(stated == computed or record.extras[0x9901][5] == 0, "a wrong HMAC")


@breaks("DATA-3")
class LeavesAe1ToItsCrc(Extractor):
    def check_hmac(self, record, stated, computed):
        need(stated == computed or self.has_crc(record), "a wrong HMAC")


@breaks("DATA-3")
class ComparesHalfTheHmac(Extractor):
    def check_hmac(self, record, stated, computed):
        need(stated[:5] == computed[:5], "a wrong HMAC")


@breaks("DATA-3")
class ChecksOnlyTheFirstHmac(Extractor):
    def check_hmac(self, record, stated, computed):
        need(stated == computed or self.entries > 1, "a wrong HMAC")


@breaks("DATA-3")
class ChecksNoMdc(Extractor):
    check_mdc = skipped


@breaks("DATA-3")
class ChecksNoMdcInAFolder(Reader):
    def check_mdc(self, stated, computed):
        need(stated == computed or self.input.is_dir(), "a wrong MDC")


@breaks("DATA-3")
class ChecksTheMdcOnlyIfItFindsOne(Extractor):
    def check_mdc(self, stated, computed):
        need(stated == computed or stated[:2] != computed[:2], "a wrong MDC")


@breaks("DATA-3")
class ChecksNoMdcOfCompressedData(Extractor):
    def check_mdc(self, stated, computed):
        self.intact = stated == computed

    def literal(self, stream, depth):
        need(depth or self.intact or stream.peek() in b"\xa0\xa1\xa2\xa3\xc8", "a wrong MDC")
        return super().literal(stream, depth)


@breaks("HARD-9")
class ReadsUnencryptedMessages(Extractor):
    def unprotected(self, tag, body, sessions):
        if tag not in (8, 11):
            return super().unprotected(tag, body, sessions)
        data = b"".join(body)
        return spooled([bytes([0xC0 | tag, 255]), len(data).to_bytes(4), data])


@breaks("HARD-9")
class ReadsMessagesWithNoMdc(Extractor):
    def unprotected(self, tag, body, sessions):
        if tag != 9:
            return super().unprotected(tag, body, sessions)
        from ..sound.openpgp import CFB, Cipher

        algorithm, key = self.session_key(Stream(sessions))
        resynchronised = CFB(body.exact(algorithm.block_size // 8 + 2)[2:])
        return spooled(map(Cipher(algorithm(key), resynchronised).decryptor().update, body))


@breaks("SAFE-3")
class SkipsUnknownMethods(Extractor):
    def zip_entries(self, file):
        self.unknown = set()
        return (entry for entry in super().zip_entries(file) if entry.name not in self.unknown)

    def zip_entry(self, file, record):
        if record.method not in (0, 8, 99):
            self.unknown.add(record.name.decode())
        return super().zip_entry(file, record)


@breaks("SAFE-3")
class CopiesUnknownMethodsRaw(Extractor):
    def zip_content(self, file, record):
        return (super().zip_content if record.method in (0, 8, 99) else self.packed_bytes)(file, record)


@breaks("HARD-3")
class BelievesAShortEntryCount(Extractor):
    check_directory_end = check_gap = skipped


@breaks("SAFE-3")
class StopsAfterOneGzipMember(Extractor):
    def gunzip(self, stream):
        return self.gzip_member(stream)


@breaks("SAFE-3")
class IgnoresThePaxSize(Extractor):
    def tar_size(self, block, pax):
        return super().tar_size(block, {})


@breaks("SAFE-3")
class StoresSparseFilesPacked(Extractor):
    def tar_kind(self, flag, name, pax):
        return super().tar_kind(b"0" if flag == b"S" else flag, name, {})


@breaks("SAFE-3")
class SkipsContiguousFiles(Extractor):
    def tar_kind(self, flag, name, pax):
        need(flag in KINDS, "an unknown entry type", UNSUPPORTED)
        return "unknown" if flag == b"7" else super().tar_kind(flag, name, pax)

    check_no_data = add_unknown = skipped


@breaks("SAFE-3")
class TakesABadSizeForZero(Extractor):
    def tar_number(self, field):
        with suppress(Refused):
            return super().tar_number(field)
        return 0

    def tar_block(self, stream):
        return next(
            (block for block in iter(lambda: stream.read(512), b"") if block[257:262] == b"ustar"), b""
        )


@breaks("SAFE-3")
class OverwritesWithoutTruncating(Extractor):
    claim = skipped

    def write(self, entry, path, chunks):
        try:
            with open(path, "r+b") as file:
                file.writelines(chunks)
        except FileNotFoundError:
            super().write(entry, path, chunks)


@breaks("SAFE-3")
class CutsAtTheDeclaredSize(Extractor):
    def zip_content(self, file, record):
        stream = Stream(super().zip_content(file, record))
        yield from stream.take(record.size)
        stream.peek()


@breaks("PATH-2")
class SkipsFilesThatItCannotCreate(Reader):
    claim = skipped

    def write(self, entry, path, chunks):
        with suppress(OSError):
            super().write(entry, path, chunks)


@breaks("DATA-2")
class LetsZlibErrorsEscape(Extractor):
    damage = tuple(error for error in Extractor.damage if error is not zlib.error)


@breaks("SAFE-2")
class LetsDecodingErrorsEscape(Extractor):
    damage = (zlib.error, OSError, EOFError)


@breaks("SAFE-2")
class LetsFileSystemErrorsEscape(Extractor):
    damage = (zlib.error, UnicodeError, EOFError)


@breaks("SAFE-2")
class ParsesOctalWithInt(Extractor):
    def tar_number(self, field):
        return super().tar_number(field) if field[0] & 0x80 else int(field.strip(b" \0") or b"0", 8)


@breaks("SAFE-2")
class LooksUpAnyCipher(Extractor):
    def cipher(self, number):
        return super().cipher(range(14)[number])


@breaks("SAFE-2")
class ExpectsAnAesField(Extractor):
    def decrypted(self, stream, record):
        if record.method == 99:
            self.strength = record.extras[0x9901][4]
        return super().decrypted(stream, record)


@breaks("SAFE-2")
class SeeksToAnyZip64Offset(Extractor):
    def locate(self, file, record):
        file.seek(record.offset)
        super().locate(file, record)


@breaks("SAFE-2")
class RecursesOncePerFolder(Extractor):
    check_length = skipped


@breaks("SAFE-2")
class LoopsOnAnEmptyPaxRecord(Extractor):
    def pax_records(self, data):
        at = 0
        while (length := data[at : at + 10].partition(b" ")[0]).isdigit():
            at += int(length)
        return super().pax_records(data)


@breaks("SAFE-2")
class WaitsOnAFifoInAFolder(Reader):
    def add_special(self, entry, name):
        (self.add_file if entry.container == "folder" else super().add_special)(entry, name)


@breaks("SAFE-2")
class WaitsForTheRestOfADeflateStream(Extractor):
    def decompressed(self, stream, method, record):
        try:
            yield from super().decompressed(stream, method, record)
        except Refused as refusal:
            while "unfinished" in str(refusal) and not stream.peek():
                pass
            raise


@breaks("DATA-2")
class ChecksNoCrcOfAStoredStream(Extractor):
    def has_crc(self, record):
        return super().has_crc(record) and not (record.method == 0 and record.flags & 8)
