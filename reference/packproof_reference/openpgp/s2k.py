"""String-to-key (RFC 9580, section 3.7). The file chooses the cost, so it is checked first."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Final

from .. import limits
from ..results import Cause, Refusal
from ..streams import Reader
from .algorithms import unavailable

_HASHES: Final = {
    1: "md5",
    2: "sha1",
    3: "ripemd160",
    8: "sha256",
    9: "sha384",
    10: "sha512",
    11: "sha224",
    12: "sha3_256",
    14: "sha3_512",
}
_SIMPLE, _SALTED, _ITERATED, _ARGON2 = 0, 1, 3, 4
_WHAT: Final = "a string-to-key specifier"

Derivation = Callable[[bytes, int], bytes]
"""Takes a passphrase and a key size."""


def read_specifier(source: Reader) -> Derivation:
    kind = source.exact(1, _WHAT)[0]
    if kind == _ARGON2:
        return _read_argon2(source)
    if kind not in (_SIMPLE, _SALTED, _ITERATED):
        raise Refusal(Cause.CIPHER, f"string-to-key type {kind} is unknown")
    number = source.exact(1, _WHAT)[0]
    if number not in _HASHES:
        raise Refusal(Cause.CIPHER, f"hash {number} is unknown; encrypt with --s2k-digest-algo SHA256")
    try:
        hashlib.new(_HASHES[number])
    except ValueError:
        raise unavailable(f"a hash, {_HASHES[number]},") from None
    salt = b"" if kind == _SIMPLE else source.exact(8, _WHAT)
    count = decode_count(source.exact(1, _WHAT)[0]) if kind == _ITERATED else 0
    return partial(hashed_key, _HASHES[number], salt, count)


def decode_count(octet: int) -> int:
    return (16 + (octet & 15)) << ((octet >> 4) + 6)


def hashed_key(hash_name: str, salt: bytes, count: int, passphrase: bytes, size: int) -> bytes:
    unit = salt + passphrase
    count = max(count, len(unit))
    run = unit * (min(count, 65536) // len(unit) + 1)
    key, preload = b"", b""
    while len(key) < size:
        digest = hashlib.new(hash_name, preload)
        for _ in range(count // len(run)):
            digest.update(run)
        digest.update(run[: count % len(run)])
        key += digest.digest()
        preload += b"\0"
    return key[:size]


def _read_argon2(source: Reader) -> Derivation:
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    salt = source.exact(16, _WHAT)
    passes, lanes, memory_bits = source.exact(3, _WHAT)
    kibibytes = 1 << memory_bits
    if not passes or not lanes or kibibytes < 8 * lanes:
        raise Refusal(Cause.MALFORMED, "the Argon2 parameters are out of range")
    if kibibytes * limits.KIB > limits.ARGON2_MEMORY_BYTES or passes > limits.ARGON2_PASSES:
        raise Refusal(
            Cause.KEY_DERIVATION_COST,
            f"Argon2 asks for 2^{memory_bits} KiB and {passes} passes; encrypt with at most "
            f"{limits.ARGON2_MEMORY_BYTES // limits.MIB} MiB and {limits.ARGON2_PASSES} passes",
        )

    def derive(passphrase: bytes, size: int) -> bytes:
        argon2 = Argon2id(salt=salt, length=size, iterations=passes, lanes=lanes, memory_cost=kibibytes)
        return argon2.derive(passphrase)

    return derive
