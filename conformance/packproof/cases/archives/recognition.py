"""Telling formats apart by their bytes: in a read, and in the sniffer alone."""

import struct
import zlib

from packproof.forges import gzip, openpgp, zip
from packproof.forges.containers import AES, BOTH, FOLDER, PGP, TAR, ZIP, Container, inner
from packproof.forges.plain import LEVEL, LOCK, OTHER, PLAIN, members, plus, tarred, tgz, zipped
from packproof.model.case import case, register
from packproof.model.content import Content, noise
from packproof.model.context import Context
from packproof.model.outcomes import Expect, opens, refused
from packproof.model.protocol import (
    ARCHIVE_EXTRACT,
    LEVEL_READ,
    NOT_AN_ARCHIVE,
    PASSPHRASE_REQUIRED,
    REFUSALS,
    UNSUPPORTED,
)
from packproof.model.trial import Trial

from .expectations import BROKEN, other_refusals_break
from .registration import in_containers

SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c\0\4" + struct.pack("<I", zlib.crc32(bytes(20))) + bytes(20)
PNG = b"\x89PNG\r\n\x1a\n" + noise(200)
_NO_ARCHIVE = refused(NOT_AN_ARCHIVE)
# The published table lets a reader take any first byte with its top bit set for an OpenPGP packet tag.
_LIKE_A_TAG = other_refusals_break("KIND-5", _NO_ARCHIVE, (*BROKEN, PASSPHRASE_REQUIRED))
_FOREIGN = opens(PLAIN, or_refused=[NOT_AN_ARCHIVE, UNSUPPORTED])


def _inside(context: Context, content: Content, expect: Expect) -> Trial:
    return PGP.holding(context, LOCK.message(openpgp.literal(content)), expect)


@in_containers("kind.text", "KIND-1")
def text(context: Context, container: Container) -> Trial:
    """An error page saved under the archive's name is not a damaged archive."""
    return Trial(b"<html><body>404 Not Found</body></html>\n" * 30, _NO_ARCHIVE)


@in_containers("kind.empty-file", "KIND-1", ops=[LEVEL_READ])
def empty_file(context: Context, container: Container) -> Trial:
    """An upload of no bytes has no first eight."""
    return Trial(b"", _NO_ARCHIVE)


@in_containers("kind.one-byte", "KIND-1")
def one_byte(context: Context, container: Container) -> Trial:
    """The first byte of a signature is not the signature."""
    return Trial(b"P" if container is ZIP else b"\x1f", _NO_ARCHIVE)


@in_containers("kind.picture", "KIND-1", [ZIP])
def picture(context: Context, container: Container) -> Trial:
    """A PNG starts with a byte whose top bit is set, as an OpenPGP packet does."""
    return Trial(PNG, _LIKE_A_TAG)


@in_containers("kind.bare-document", "KIND-1", [ZIP])
def bare_document(context: Context, container: Container) -> Trial:
    """A level.json by itself, here with a BOM, is a document and not an archive."""
    return Trial(b"\xef\xbb\xbf" + LEVEL, _LIKE_A_TAG)


@case("gzip.kind.not-a-tar", "KIND-1")
def not_a_tar(context: Context) -> Trial:
    """gzip sniffs as TarGz whatever it holds."""
    return Trial(gzip.member(noise(2000)), refused(*BROKEN))


@case("openpgp.kind.text-like-a-packet", "KIND-1")
def text_like_a_packet(context: Context) -> Trial:
    """Text that starts with an accented capital has the first byte of a session key packet."""
    return PGP.holding(context, "Écrit en français. ".encode() * 20, refused(*BROKEN))


@case("openpgp.kind.text-inside", "KIND-1")
def text_inside(context: Context) -> Trial:
    """A bare level.json.gpg decrypts soundly, to something that is no archive."""
    return _inside(context, LEVEL, _NO_ARCHIVE)


@case("openpgp.kind.twice-encrypted", "KIND-2")
def twice_encrypted(context: Context) -> Trial:
    """The content is sniffed once more, not for ever. A message inside a message may be refused."""
    return _inside(context, LOCK.message(openpgp.literal(inner(context))), opens(PLAIN, or_refused=REFUSALS))


@case("tar.kind.bare-tar", "KIND-2")
def bare_tar(context: Context) -> Trial:
    """A browser may gunzip a download. A bare tar is not in the table, nor is it damaged."""
    return Trial(tarred(), _FOREIGN)


@case("openpgp.kind.armor", "KIND-2")
def armor(context: Context) -> Trial:
    """Armor, here with no checksum line, is not in the table. It may be read, and is not damaged."""
    return PGP.holding(context, openpgp.armored(LOCK.message(openpgp.literal(inner(context)))), _FOREIGN)


@case("openpgp.kind.armor-line-ends", "KIND-2")
def armor_line_ends(context: Context) -> Trial:
    """One Windows tool ends armor lines with CR CR LF."""
    text = openpgp.armored(LOCK.message(openpgp.literal(inner(context)))).replace(b"\n", b"\r\r\n")
    return PGP.holding(context, text, opens(PLAIN, or_refused=BROKEN))


@case("zip.kind.behind-a-prefix", "KIND-2")
def behind_a_prefix(context: Context) -> Trial:
    """A zip library finds an archive at the end of any file, but the first bytes here are a picture."""
    return Trial(zipped(prefix=PNG), _LIKE_A_TAG)


@case("zip.kind.behind-a-script", "SAFE-3", ops=[ARCHIVE_EXTRACT])
def behind_a_script(context: Context) -> Trial:
    """A launcher was put before a finished zip, so each offset is short by its length. It may be refused."""
    return Trial(b"#!/bin/sh\nexit 0\n" + zipped(), opens(PLAIN, or_refused=BROKEN))


@case("tar.kind.zip-at-the-end", "SAFE-3")
def zip_at_the_end(context: Context) -> Trial:
    """A reader that tries zip first finds other files at the end of this tar.gz."""
    other = zip.archive(zip.entries(members(plus("level.json", OTHER))), prefix=tgz())
    return Trial(other, opens(PLAIN, or_refused=BROKEN))


@in_containers("kind.other-extension", "KIND-2", (*BOTH, AES, PGP))
def other_extension(context: Context, container: Container) -> Trial:
    """Anybody can write a file name, and this one names another format."""
    return container.trial(
        context, members(), opens(PLAIN), name="level.tar.gz" if container in (ZIP, AES) else "level.zip"
    )


@in_containers("kind.no-extension", "KIND-2", (*BOTH, PGP))
def no_extension(context: Context, container: Container) -> Trial:
    """A server keeps an upload under a name of its own."""
    return container.trial(context, members(), opens(PLAIN), name="upload 3f9a é")


@in_containers("kind.named-7z", "KIND-2", [ZIP])
def named_7z(context: Context, container: Container) -> Trial:
    """A zip named .7z or .gpg is still a zip."""
    return container.trial(context, members(), opens(PLAIN), name="level.gpg.7z")


@case("folder.kind.named-like-a-zip", "KIND-2")
def folder_named_like_a_zip(context: Context) -> Trial:
    """A folder named level.zip is a folder."""
    return FOLDER.trial(context, members(), opens(PLAIN), name="level.zip")


@case("openpgp.zip.kind.inner-name-lies", "KIND-2", format="openpgp", needs=["zip"])
def inner_name_lies(context: Context) -> Trial:
    """The file's name and the literal's both say tar.gz, and the decrypted bytes say zip."""
    return PGP.holding(
        context,
        LOCK.message(openpgp.literal(zipped(), "level.tar.gz")),
        opens(PLAIN),
        name="level.tar.gz.gpg",
    )


@in_containers("kind.seven-zip", "KIND-3")
def seven_zip(context: Context, container: Container) -> Trial:
    """7z is named in the refusal, so that the person packs a zip instead of thinking the file broken."""
    return Trial(SEVEN_ZIP, refused(UNSUPPORTED), name="level.7z" if container is TAR else None)


@case("openpgp.kind.seven-zip", "KIND-3")
def seven_zip_inside(context: Context) -> Trial:
    """The second sniff knows 7z as the first does."""
    return _inside(context, SEVEN_ZIP, refused(UNSUPPORTED))


def _sniffs(
    name: str,
    format: str,
    head: bytes,
    answer: str,
    why: str,
    file_name: str = "upload",
    rule: str = "KIND-4",
) -> None:
    trial = Trial(head, Expect([{}], reply={"format": [answer]}), name=file_name)
    register(f"sniff.{name}", rule, why, build=lambda _: trial, format=format, ops=["level.sniff"])


_MORE = noise(60)
_sniffs("gzip", "tar.gz", b"\x1f\x8b\x08\0" + _MORE, "TarGz", "1F 8B is a tar.gz.")
_sniffs(
    "gzip-two-bytes",
    "tar.gz",
    b"\x1f\x8b",
    "TarGz",
    "A signature counts though the file is shorter than eight bytes.",
)
_sniffs("compress", "tar.gz", b"\x1f\x9d" + _MORE, "Unknown", "Unix compress shares only gzip's first byte.")
_sniffs(
    "bare-tar", "tar.gz", bytes(tarred()), "Unknown", "A tar's magic is far beyond the first eight bytes."
)
_sniffs("zip", "zip", b"PK\3\4" + _MORE, "Zip", "A local header starts most zips.")
_sniffs("zip-empty", "zip", b"PK\5\6" + bytes(18), "Zip", "An empty zip starts with its end record.")
_sniffs(
    "zip-split",
    "zip",
    b"PK\7\x08PK\3\4" + _MORE,
    "Zip",
    "The first part of a split zip starts with a marker.",
)
_sniffs(
    "zip-pk00", "zip", b"PK00PK\3\4" + _MORE, "Zip", "A zip that was not split after all starts with PK00."
)
_sniffs("pk-text", "zip", b"PKG-INFO" + _MORE, "Unknown", "Two letters are not a zip signature.")
_sniffs("pk-mixed", "zip", b"PK\3\6" + _MORE, "Unknown", "The third and fourth bytes go in pairs.")
_sniffs("pk-short", "zip", b"PK\3", "Unknown", "Three bytes of a signature are not the signature.")
_sniffs("misnamed", "zip", b"\x1f\x8b\x08\0" + _MORE, "TarGz", "The name is never asked.", "level.zip")
_sniffs("empty", "zip", b"", "Unknown", "An empty file has no first byte to test.", "level.zip")
_sniffs("seven-zip", "zip", SEVEN_ZIP, "SevenZip", "7z is recognised so that it can be refused by name.")
_sniffs(
    "seven-zip-text", "zip", b"7z\xbc\xaf is not all", "Unknown", "All six bytes of the 7z signature count."
)
_sniffs("openpgp-new", "openpgp", LOCK.key_packet() + _MORE, "OpenPgp", "The game starts a message with C3.")
_sniffs(
    "openpgp-old",
    "openpgp",
    b"\x8c" + LOCK.key_packet()[1:] + _MORE,
    "OpenPgp",
    "GnuPG starts a message with 8C.",
)
_sniffs(
    "openpgp-old-long",
    "openpgp",
    b"\x8d\0" + LOCK.key_packet()[1:] + _MORE,
    "OpenPgp",
    "An old tag's low bits are its length's width.",
)
_sniffs(
    "jpeg",
    "openpgp",
    b"\xff\xd8\xff\xe0" + _MORE,
    "Unknown",
    "A set top bit alone does not begin an OpenPGP message.",
    rule="KIND-5",
)
_sniffs("low-bit-twin", "openpgp", b"C" + _MORE, "Unknown", "Without its top bit, C3 is only the letter C.")
