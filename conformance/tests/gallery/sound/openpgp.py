"""Passphrase messages (RFC 9580) with version 4 session keys. The MDC is checked before any parsing."""

import bz2
import hashlib
import tempfile

from cryptography.hazmat.decrepit.ciphers import algorithms as old
from cryptography.hazmat.decrepit.ciphers.modes import CFB
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import AES

from .streams import (
    CHUNK,
    MIB,
    UNSUPPORTED,
    WRONG_PASSPHRASE,
    Refused,
    Stream,
    drain,
    file_chunks,
    inflate,
    need,
)

CIPHERS = {2: (old.TripleDES, 24), 3: (old.CAST5, 16), 7: (AES, 16), 8: (AES, 24), 9: (AES, 32)}
HASHES = {1: "md5", 2: "sha1", 8: "sha256", 9: "sha384", 10: "sha512", 11: "sha224"}


def cfb(algorithm, key):
    return Cipher(algorithm(key), CFB(bytes(algorithm.block_size // 8)))


def stretch(hash, material, count, size):
    key, run = b"", material * (CHUNK // len(material) + 1)
    while len(key) < size:
        digest = hashlib.new(hash)
        digest.update(bytes(len(key) // digest.digest_size))
        whole, rest = divmod(max(count, len(material)), len(run))
        for _ in range(whole):
            digest.update(run)
        digest.update(run[:rest])
        key += digest.digest()
    return key[:size]


def bunzip(stream):
    unpacker = bz2.BZ2Decompressor()
    while not unpacker.eof:
        need(not unpacker.needs_input or stream.peek(), "the compressed data is unfinished")
        yield unpacker.decompress(stream.some() if unpacker.needs_input else b"", CHUNK)


def spooled(chunks):
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.writelines(chunks)
    return file


class OpenPgp:
    def message_content(self, file):
        self.secret("openpgp")
        stream, sessions = Stream(file_chunks(file)), []
        while True:
            tag, body = self.packet(stream)
            if tag == 3:
                sessions.append(body.read(1024))
                self.check_session_count(len(sessions))
            elif tag not in (1, 10):
                break
            drain(body)
        with self.unprotected(tag, body, sessions) as plain:
            self.check_after_message(stream)
            yield from self.bounded(self.literal(Stream(file_chunks(plain)), 0))

    def packet(self, stream):
        first = stream.number(1)
        need(first & 0x80, "not a packet")
        if first & 0x40:
            return first & 0x3F, Stream(self.new_body(stream))
        return first >> 2 & 15, Stream(self.old_body(stream, first & 3))

    def old_body(self, stream, form):
        return stream if form == 3 else self.part(stream, stream.number(1 << form))

    def new_body(self, stream):
        while 224 <= (first := stream.number(1)) < 255:
            yield from self.part(stream, 1 << (first & 31))
        yield from self.part(stream, self.last_length(stream, first))

    def last_length(self, stream, first):
        if first < 192:
            return first
        return stream.number(4) if first == 255 else (first - 192 << 8) + stream.number(1) + 192

    def part(self, stream, size):
        return stream.take(size)

    def check_session_count(self, count):
        need(count <= 4, "too many passphrases to try", UNSUPPORTED)

    def check_after_message(self, stream):
        need(not stream.peek(), "data after the message")

    def unprotected(self, tag, body, sessions):
        need(tag == 18 and sessions and body.number(1) == 1, "no passphrase data with an MDC", UNSUPPORTED)
        start = body.exact(18)
        decryptor, prefix, skip = self.unlock(sessions, start)
        plain = spooled([prefix[skip:]])
        plain.writelines(map(decryptor.update, body))
        size = max(0, plain.tell() - 22)
        digest, stream = hashlib.sha1(prefix[:skip]), Stream(file_chunks(plain))
        for chunk in stream.take(size):
            digest.update(chunk)
        digest.update(b"\xd3\x14")
        self.check_mdc(stream.read(22), b"\xd3\x14" + digest.digest())
        plain.truncate(size)
        return plain

    def unlock(self, sessions, start):
        for session in sessions:
            if found := self.session_key(Stream([session])):
                decryptor, block = cfb(*found).decryptor(), found[0].block_size // 8
                if self.quick_check(prefix := decryptor.update(start), block):
                    return decryptor, prefix, block + 2
        raise Refused("the quick check failed", WRONG_PASSPHRASE)

    def quick_check(self, prefix, block):
        return prefix[block - 2 : block] == prefix[block : block + 2]

    def session_key(self, packet):
        need(packet.number(1) == 4, "a newer session key packet", UNSUPPORTED)
        algorithm, size = self.cipher(packet.number(1))
        key = self.derive(packet, size)
        return self.unwrap(algorithm, key, wrapped) if (wrapped := packet.read(64)) else (algorithm, key)

    def cipher(self, number):
        need(number in CIPHERS, f"cipher {number}", UNSUPPORTED)
        return CIPHERS[number]

    def unwrap(self, algorithm, key, wrapped):
        inner = cfb(algorithm, key).decryptor().update(wrapped)
        algorithm, size = CIPHERS.get(inner[0], (None, -1))
        return (algorithm, inner[1:]) if size == len(inner) - 1 else None

    def derive(self, packet, size):
        kind, hash = packet.exact(2)
        need(kind in (0, 1, 3) and hash in HASHES, "another key derivation", UNSUPPORTED)
        salt = packet.exact(8) if kind else b""
        count = self.s2k_count(packet.number(1)) if kind == 3 else 0
        return self.stretch(HASHES[hash], salt + self.secret("openpgp"), count, size)

    stretch = staticmethod(stretch)

    def s2k_count(self, octet):
        return (16 + (octet & 15)) << ((octet >> 4) + 6)

    def check_mdc(self, stated, computed):
        need(stated == computed, "a wrong MDC")

    def literal(self, stream, depth):
        tag, body = self.packet(stream)
        if tag == 8:
            self.check_depth(depth + 1)
            yield from self.literal(Stream(self.expanded(body)), depth + 1)
        else:
            need(tag == 11, f"packet {tag} inside", UNSUPPORTED)
            self.literal_header(body)
            yield from body
        self.check_after_literal(stream)

    def literal_header(self, body):
        body.exact(1)
        self.literal_name = body.exact(body.number(1)).decode(errors="replace")
        body.exact(4)

    def check_after_literal(self, stream):
        need(not stream.peek(), "a second packet inside")

    def check_depth(self, depth):
        need(depth <= 4, "compression is nested too deep")

    def expanded(self, body):
        method = body.number(1)
        need(method <= 3, "another compression", UNSUPPORTED)
        return (body, inflate(body), inflate(body, 15), bunzip(body))[method]

    def bounded(self, chunks):
        room = self.max_total + self.max_total // 100 + 1024 * self.max_entries + MIB
        for chunk in chunks:
            room -= len(chunk)
            need(room >= 0, "the message holds too much")
            yield chunk
