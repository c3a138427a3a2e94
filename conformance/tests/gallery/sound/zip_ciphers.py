"""WinZip AES and ZipCrypto."""

import hashlib
import hmac
import zlib

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from .streams import CHUNK, NO_PASSPHRASE, UNSUPPORTED, WRONG_PASSPHRASE, Stream, need


def zipcrypto(chunks, secret):
    keys = [0x12345678, 0x23456789, 0x34567890]

    def mix(byte):
        keys[0] = zlib.crc32(bytes([byte]), keys[0] ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
        keys[1] = ((keys[1] + (keys[0] & 255)) * 134775813 + 1) & 0xFFFFFFFF
        keys[2] = zlib.crc32(bytes([keys[1] >> 24]), keys[2] ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
        return byte

    for byte in secret:
        mix(byte)
    for chunk in chunks:
        yield bytes(mix(byte ^ ((keys[2] | 2) * ((keys[2] | 2) ^ 1) >> 8 & 255)) for byte in chunk)


class ZipCiphers:
    def secret(self, scheme):
        need(self.passphrase, "no passphrase", NO_PASSPHRASE)
        return self.encode_passphrase(self.passphrase, scheme)

    def encode_passphrase(self, passphrase, scheme):
        return passphrase.encode()

    def check_passphrase_given(self, records):
        if any(record.flags & 1 for record in records):
            self.secret("zip")

    def decrypted(self, stream, record):
        if not record.flags & 1:
            return stream, record.method
        need(not record.flags & 0x40, "PKWARE's strong encryption", UNSUPPORTED)
        if record.method != 99:
            return self.open_zipcrypto(stream, record), record.method
        extra = record.extras.get(0x9901, b"")
        need(len(extra) >= 7 and extra[:4] in (b"\1\0AE", b"\2\0AE") and 1 <= extra[4] <= 3, "bad AES field")
        return self.open_aes(stream, record, self.aes_key_size(extra[4])), int.from_bytes(
            extra[5:7], "little"
        )

    def has_crc(self, record):
        return record.method != 99 or record.extras[0x9901][0] == 1

    def open_zipcrypto(self, stream, record):
        plain = Stream(zipcrypto(stream, self.secret("zip")))
        check = record.time >> 8 if record.flags & 8 else record.crc >> 24
        self.check_zipcrypto_byte(plain.exact(12)[11], check)
        return plain

    def check_zipcrypto_byte(self, stated, check):
        need(stated == check, "the check byte differs", WRONG_PASSPHRASE)

    def aes_key_size(self, strength):
        return 8 + 8 * strength

    def open_aes(self, stream, record, size):
        keys = self.aes_keys(stream.exact(size // 2), size)
        self.check_verifier(stream.exact(2), keys[-2:])
        return Stream(self.aes_chunks(stream, record, keys[:size], keys[size:-2]))

    def aes_keys(self, salt, size):
        return hashlib.pbkdf2_hmac("sha1", self.secret("zip"), salt, 1000, 2 * size + 2)

    def check_verifier(self, stated, derived):
        need(stated == derived, "the verifier differs", WRONG_PASSPHRASE)

    def aes_chunks(self, stream, record, key, mac_key):
        cipher, mac = Cipher(algorithms.AES(key), modes.ECB()).encryptor(), hmac.new(mac_key, b"", "sha1")
        size = record.packed - stream.position - 10
        need(size >= 0, "an AES entry is too short")
        for start in range(0, size, CHUNK):
            data = stream.exact(min(CHUNK, size - start))
            mac.update(data)
            pad = cipher.update(self.counters(start // 16 + 1, (len(data) + 15) // 16))[: len(data)]
            yield (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))
        self.check_hmac(record, stream.exact(10), mac.digest()[:10])

    def counters(self, first, count):
        return b"".join([number.to_bytes(16, "little") for number in range(first, first + count)])

    def check_hmac(self, record, stated, computed):
        need(stated == computed, "a wrong HMAC")
