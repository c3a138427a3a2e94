"""Session keys under a passphrase: packet versions 4 and 6 (RFC 9580) and 5 (LibrePGP)."""

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple

from cryptography.exceptions import InvalidTag

from ..results import Cause, Refusal
from ..streams import Reader
from .algorithms import CIPHERS, BlockCipher, aead_mode, block_cipher, hkdf
from .s2k import Derivation, read_specifier

VERSIONS: Final = (4, 5, 6)
_WHAT: Final = "a session key packet"


class SessionKey(NamedTuple):
    cipher: BlockCipher | None
    """Only version 4 names the data's cipher; later data packets name their own."""
    key: bytes
    proven: bool = False


Lock = Callable[[bytes], SessionKey | None]
"""Takes a passphrase. A version 4 key may come out of a wrong one: only the data can tell."""


def read_lock(packet: bytes) -> Lock:
    source = Reader([packet])
    version = source.exact(1, _WHAT)[0]
    if version not in VERSIONS:
        raise Refusal(Cause.VERSION, f"session key packet version {version} is unknown")
    if version == 4:
        cipher = block_cipher(source.exact(1, _WHAT)[0])
        return partial(_unlock_v4, cipher, read_specifier(source), source.read(len(packet)))
    # Version 6 wraps the two algorithms in lengths that the algorithms already imply.
    cipher_number, mode_number = source.exact(2, _WHAT) if version == 5 else source.exact(4, _WHAT)[1:3]
    cipher = block_cipher(cipher_number)
    mode = aead_mode(mode_number, cipher)
    derive = read_specifier(source)
    nonce, wrapped = source.exact(mode.nonce_bytes, _WHAT), source.read(len(packet))
    context = bytes([0xC3, version, cipher_number, mode_number])

    def unlock(passphrase: bytes) -> SessionKey | None:
        key = derive(passphrase, cipher.key_bytes)
        if version == 6:
            key = hkdf(key, cipher.key_bytes, context)
        try:
            return SessionKey(None, mode.keyed(key).decrypt(nonce, wrapped, context), proven=True)
        except InvalidTag:
            return None

    return unlock


def _unlock_v4(
    cipher: BlockCipher, derive: Derivation, wrapped: bytes, passphrase: bytes
) -> SessionKey | None:
    key = derive(passphrase, cipher.key_bytes)
    if not wrapped:
        return SessionKey(cipher, key)
    plain = cipher.cfb_decryptor(key)(wrapped)
    inner = CIPHERS.get(plain[0])
    return SessionKey(inner, plain[1:]) if inner and inner.key_bytes == len(plain) - 1 else None
