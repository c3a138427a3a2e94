"""AES-256 entries in the AE-2 form, which shows no CRC. pyzipper lays out the zip.

Its own cipher and key derivation take about twice as long as `cryptography`'s, so they are replaced.
"""

import hmac
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyzipper
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC

from ..streams import Reader
from .aes import _MAC_BYTES, _WINDOW_BLOCKS, _counters


class EncryptingZipFile(pyzipper.AESZipFile):  # type: ignore[misc]
    def __init__(self, file: BinaryIO, passphrase: bytes) -> None:
        super().__init__(file, "w", encryption=pyzipper.WZ_AES)
        self.setpassword(passphrase)

    def get_encrypter(self) -> "_Encrypter":
        return _Encrypter(self.pwd)


class _Encrypter:
    """One entry's, with the methods that pyzipper calls."""

    def __init__(self, passphrase: bytes) -> None:
        salt = os.urandom(16)
        keys = PBKDF2HMAC(SHA1(), 32 + 32 + 2, salt, 1000).derive(passphrase)
        self._header = salt + keys[64:]
        self._key_stream = Reader(_key_stream(keys[:32]))
        self._mac = hmac.new(keys[32:64], digestmod="sha1")

    def update_zipinfo(self, info: Any) -> None:
        info.wz_aes_vendor_id, info.wz_aes_strength, info.wz_aes_version = b"AE", 3, 2

    finalize_zipinfo = update_zipinfo

    def encryption_header(self) -> bytes:
        return self._header

    def encrypt(self, data: bytes) -> bytes:
        pad = self._key_stream.read(len(data))
        data = (int.from_bytes(data, "little") ^ int.from_bytes(pad, "little")).to_bytes(len(data), "little")
        self._mac.update(data)
        return data

    def flush(self) -> bytes:
        return self._mac.digest()[:_MAC_BYTES]


def _key_stream(key: bytes) -> Iterator[bytes]:
    cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    counter = 1
    while True:
        blocks = _WINDOW_BLOCKS - counter % _WINDOW_BLOCKS
        yield cipher.update(_counters(counter, blocks))
        counter += blocks
