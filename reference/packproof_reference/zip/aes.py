"""WinZip AES (AE-1 and AE-2): PBKDF2-HMAC-SHA1, little-endian CTR, and an HMAC of the ciphertext."""

import hmac
from collections.abc import Iterator
from functools import cache
from typing import Final

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC

from ..results import Cause, Refusal
from ..streams import Reader

_KEY_BYTES: Final = {1: 16, 2: 24, 3: 32}
_MAC_BYTES: Final = 10
_WINDOW_BLOCKS: Final = 4096


def decrypt(source: Reader, size: int, strength: int, passphrase: bytes) -> Iterator[bytes]:
    if strength not in _KEY_BYTES:
        raise Refusal(Cause.CIPHER, f"AES strength {strength} is unknown")
    key_size = _KEY_BYTES[strength]
    remaining = size - key_size // 2 - 2 - _MAC_BYTES
    if remaining < 0:
        raise source.cut_short("an AES entry")
    salt, verifier = source.read(key_size // 2), source.read(2)
    keys = PBKDF2HMAC(SHA1(), 2 * key_size + 2, salt, 1000).derive(passphrase)
    if keys[-2:] != verifier:
        raise Refusal(Cause.WRONG_PASSPHRASE, "the passphrase is wrong")
    cipher = Cipher(algorithms.AES(keys[:key_size]), modes.ECB()).encryptor()
    mac = hmac.new(keys[key_size:-2], digestmod="sha1")
    counter = 1
    while remaining:
        data = source.exact(min(remaining, 16 * (_WINDOW_BLOCKS - counter % _WINDOW_BLOCKS)), "an AES entry")
        blocks = -(-len(data) // 16)
        mac.update(data)
        pad = cipher.update(_counters(counter, blocks))[: len(data)]
        yield (int.from_bytes(data, "little") ^ int.from_bytes(pad, "little")).to_bytes(len(data), "little")
        counter += blocks
        remaining -= len(data)
    if not hmac.compare_digest(mac.digest()[:_MAC_BYTES], source.read(_MAC_BYTES)):
        raise Refusal(Cause.BAD_MAC, "an AES entry fails its authentication code")


@cache
def _first_window() -> bytes:
    return b"".join(counter.to_bytes(16, "little") for counter in range(_WINDOW_BLOCKS))


def _counters(first: int, count: int) -> bytearray:
    """Counter blocks within one window. The library's CTR mode counts big-endian, so it cannot serve."""
    low = first % _WINDOW_BLOCKS
    blocks = bytearray(_first_window()[16 * low : 16 * (low + count)])
    for index, high in enumerate((first - low).to_bytes(8, "little")):
        if high:
            blocks[index::16] = blocks[index::16].translate(_with_bits(high))
    return blocks


@cache
def _with_bits(bits: int) -> bytes:
    return bytes(value | bits for value in range(256))
