"""gzip (RFC 1952) and tar."""

import re
import zlib

from .store import Entry
from .streams import MIB, UNSUPPORTED, Stream, drain, file_chunks, inflate, need

KINDS = {b"0": "file", b"\0": "file", b"7": "file", b"5": "folder", b"1": "hardlink", b"2": "symlink"}
KINDS |= dict.fromkeys((b"3", b"4", b"6"), "special")


def text(field):
    return field.partition(b"\0")[0]


class Gzip:
    def gunzip(self, stream):
        while stream.peek() == b"\x1f":
            yield from self.gzip_member(stream)
        self.check_after_gzip(stream)

    def gzip_member(self, stream):
        self.gzip_header(stream)
        crc = size = 0
        for chunk in self.gzip_body(stream):
            crc, size = zlib.crc32(chunk, crc), size + len(chunk)
            yield chunk
        self.gzip_trailer(stream, crc, size)

    def gzip_header(self, stream):
        start = stream.exact(10)
        flags = start[3]
        need(start[:3] == b"\x1f\x8b\x08" and flags < 32, "a bad gzip header")
        extra = self.gzip_extra(stream) if flags & 4 else b""
        self.gzip_name = self.gzip_string(stream) if flags & 8 else b""
        comment = self.gzip_string(stream) if flags & 16 else b""
        if flags & 2:
            crc = zlib.crc32(start + extra + self.gzip_name + comment)
            need(stream.number(2, "little") == crc & 0xFFFF, "a wrong gzip header CRC")

    def gzip_extra(self, stream):
        size = stream.exact(2)
        return size + stream.exact(int.from_bytes(size, "little"))

    def gzip_string(self, stream):
        found = bytearray()
        while not found.endswith(b"\0"):
            need(len(found) < 65536, "an endless gzip header")
            found += stream.exact(1)
        return bytes(found)

    def gzip_body(self, stream):
        return inflate(stream)

    def gzip_trailer(self, stream, crc, size):
        self.check_gzip_crc(stream.number(4, "little"), crc)
        self.check_gzip_size(stream.number(4, "little"), size)

    def check_gzip_crc(self, stated, crc):
        need(stated == crc, "a wrong gzip CRC")

    def check_gzip_size(self, stated, size):
        need(stated == size % 2**32, "a wrong gzip length")

    def check_after_gzip(self, stream):
        need(not any(chunk.strip(b"\0") for chunk in stream), "data after the gzip")


class Tar(Gzip):
    def tar_entries(self, file):
        stream = Stream(self.gunzip(Stream(file_chunks(file))))
        self.framing = 0
        pending = {}
        while any(block := self.tar_block(stream)):
            self.check_tar_checksum(block)
            if (flag := block[156:157]) in b"xgLK":
                self.check_repeat(flag, pending)
                pending[flag] = self.extension(stream, self.tar_number(block[124:136]))
                if flag == b"g":
                    self.global_header(self.pax_records(pending.pop(flag)))
                continue
            entry = self.tar_entry(block, pending)
            entry.chunks = self.tar_content(stream, entry.size)
            yield entry
            drain(entry.chunks)
            self.tar_padding(stream, entry.size)
            pending = self.after_entry(pending)
        self.check_nothing_pending(pending)
        self.tar_end(stream)

    def tar_block(self, stream):
        return stream.exact(512) if stream.peek() else b""

    def check_tar_checksum(self, block):
        rest = block[:148] + b" " * 8 + block[156:]
        signed = sum(rest) - 256 * sum(byte > 127 for byte in rest)
        need(self.tar_number(block[148:156]) in (sum(rest), signed), "a wrong tar checksum")

    def tar_number(self, field):
        if field[0] == 0x80:
            return int.from_bytes(field[1:])
        need(re.fullmatch(rb" *[0-7]*[ \0]*", field), "a bad number")
        return int(field.strip(b" \0") or b"0", 8)

    def check_repeat(self, flag, pending):
        need(flag not in pending, "two extension headers of one kind")

    def extension(self, stream, size):
        self.check_extension_size(size)
        self.charge_framing(512 + size)
        return stream.exact(size + -size % 512)[:size]

    def check_extension_size(self, size):
        need(size <= MIB, "a huge extension header")

    def charge_framing(self, size):
        self.framing += size
        need(self.framing <= 16 * MIB, "endless extension headers")

    def pax_records(self, data):
        records, at = {}, 0
        while at < len(data):
            match = re.compile(rb"(\d{1,9}) ([^=]+)=").match(data, at)
            need(match and match.end() < (end := at + int(match[1])) <= len(data), "a bad pax record")
            need(data[end - 1] == 10 and match[2] not in records, "a bad pax record")
            records[match[2]], at = data[match.end() : end - 1], end
        return records

    def global_header(self, records):
        need(not records.keys() & {b"path", b"size", b"linkpath"}, "a global name or size")

    def tar_entry(self, block, pending):
        pax = self.pax_records(pending.get(b"x", b""))
        raw, named_by = self.tar_name(block, pax, pending)
        name = self.decode_tar_name(raw)
        kind = self.tar_kind(block[156:157], name, pax)
        size = self.tar_size(block, pax)
        self.check_no_data(kind, size)
        target = pax.get(b"linkpath") or text(pending.get(b"K", block[157:257]))
        return Entry(name, kind, size, (), "tar", named_by, self.tar_number(block[100:108]), target.decode())

    def tar_name(self, block, pax, pending):
        need(not (b"path" in pax and b"L" in pending), "two long names")
        if b"path" in pax:
            return pax[b"path"], "pax"
        if b"L" in pending:
            return pending[b"L"].rstrip(b"\0"), "gnu"
        if prefix := self.tar_prefix(block):
            return prefix + b"/" + self.short_name(block), "prefix"
        return self.short_name(block), "header"

    def short_name(self, block):
        return text(block[:100])

    def tar_prefix(self, block):
        return text(block[345:500]) if block[257:263] == b"ustar\0" else b""

    def decode_tar_name(self, raw):
        return raw.decode()

    def tar_kind(self, flag, name, pax):
        need(not any(key.startswith(b"GNU.sparse") for key in pax), "a sparse file", UNSUPPORTED)
        need(flag in KINDS, "an unknown entry type", UNSUPPORTED)
        return "folder" if KINDS[flag] == "file" and name.endswith("/") else KINDS[flag]

    def tar_size(self, block, pax):
        size = self.tar_number(block[124:136])
        if b"size" not in pax:
            return size
        need(re.fullmatch(rb"\d{1,19}", pax[b"size"]) and size in (0, int(pax[b"size"])), "a bad pax size")
        return int(pax[b"size"])

    def check_no_data(self, kind, size):
        need(kind == "file" or not size, "data on what is no file")

    def tar_content(self, stream, size):
        return stream.take(size)

    def tar_padding(self, stream, size):
        stream.exact(-size % 512)

    def after_entry(self, pending):
        return {}

    def check_nothing_pending(self, pending):
        need(not pending, "an extension header with no entry")

    def tar_end(self, stream):
        need(not any(chunk.strip(b"\0") for chunk in stream.up_to(16 * MIB)), "data after the tar's end")
        need(not stream.peek(), "endless padding")
