"""Recognition by the first eight bytes, never by the file's name."""

from enum import StrEnum
from typing import Final

from .results import Cause, Refusal


class Format(StrEnum):
    UNKNOWN = "Unknown"
    TAR_GZ = "TarGz"
    ZIP = "Zip"
    SEVEN_ZIP = "SevenZip"
    OPENPGP = "OpenPgp"


# The packets that can open a message: the two session keys, compressed, marker, literal, encrypted.
_FIRST_PACKET_TAGS: Final = {1, 3, 8, 10, 11, 18}


def sniff(head: bytes) -> Format:
    if head.startswith(b"\x1f\x8b"):
        return Format.TAR_GZ
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08", b"PK00")):
        return Format.ZIP
    if head.startswith(b"7z\xbc\xaf\x27\x1c"):
        return Format.SEVEN_ZIP
    if head and packet_tag(head[0]) in _FIRST_PACKET_TAGS:
        return Format.OPENPGP
    return Format.UNKNOWN


def packet_tag(octet: int) -> int | None:
    if not octet & 0x80:
        return None
    return octet & 0x3F if octet & 0x40 else octet >> 2 & 0x0F


def refusal_for(head: bytes) -> Refusal:
    """Names what the first 512 bytes are when they are nothing that can be read."""
    if sniff(head) is Format.SEVEN_ZIP:
        return Refusal(Cause.SEVEN_ZIP, "7z archives are not read; pack the files as a zip", offset=0)
    if head[257:262] == b"ustar":
        return Refusal(Cause.BARE_TAR, "a bare tar is not read; compress it with gzip", offset=0)
    if b"-----BEGIN PGP MESSAGE-----" in head:
        return Refusal(Cause.ARMOR, "ASCII armor is not read; convert it with gpg --dearmor", offset=0)
    message = "the content is neither a zip nor a tar.gz" if head else "the content is empty"
    return Refusal(Cause.UNKNOWN_FORMAT, message, offset=0)
