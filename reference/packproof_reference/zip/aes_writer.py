"""AES-256 entries in the AE-2 form, which shows no CRC. pyzipper lays out the zip.

Its own cipher and key derivation take about twice as long as `cryptography`'s, so they are replaced.
"""

import os
from typing import Any, BinaryIO

import pyzipper

from .aes import EntryCipher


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
        self._cipher = EntryCipher(passphrase, salt)
        self._header = salt + self._cipher.verifier

    def update_zipinfo(self, info: Any) -> None:
        info.wz_aes_vendor_id, info.wz_aes_strength, info.wz_aes_version = b"AE", 3, 2

    finalize_zipinfo = update_zipinfo

    def encryption_header(self) -> bytes:
        return self._header

    def encrypt(self, data: bytes) -> bytes:
        sealed = self._cipher.apply(data)
        self._cipher.mac.update(sealed)
        return sealed

    def flush(self) -> bytes:
        return self._cipher.code()
