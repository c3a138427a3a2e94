"""OpenPGP messages that are altered, cut short, unprotected or nonsensical."""

from ..case import case
from ..forges import openpgp as pgp
from ..forges import zip
from ..forges.rope import Content, bzip2, flipped, join, noise
from ..protocol import REFUSALS, UNSUPPORTED
from ..site import Site
from ..trial import Expect, Trial, opens, refused
from .kit import (
    BROKEN,
    LOCK,
    OTHER,
    PASSPHRASE,
    PAYLOAD,
    PGP,
    PGP_ZIP,
    PLAIN,
    TAMPERED,
    inner,
    members,
    plus,
    should_refuse,
    zipped,
)

_FORGED = plus("song.ogg", OTHER)
_ANY_DAMAGE = refused(*TAMPERED, *BROKEN)
_OR_REFUSED = opens(PLAIN, or_refused=REFUSALS)

# Found by trying numbers in turn. A test holds it to the two check bytes of the plain message.
PASSES_THE_QUICK_CHECK = "wrong 12443"


def _content(site: Site) -> bytes:
    return bytes(pgp.literal(inner(site)))


def _forged(site: Site) -> bytes:
    """Another sound archive, so that no checksum inside can stand in for the message's own."""
    return bytes(pgp.literal(inner(site, members(_FORGED))))


def _send(site: Site, message: Content, expect: Expect = _ANY_DAMAGE) -> Trial:
    return PGP.holding(site, message, expect)


def _key_packet(site: Site, body: bytes) -> Trial:
    return _send(site, join(pgp.packet(pgp.PASSPHRASE, body), LOCK.data_packet(_content(site))), refused())


def _aead(site: Site, lock: pgp.AeadLock, chunks: list[bytes]) -> Trial:
    return _send(site, lock.key_packet() + lock.data_packet(chunks), refused(*TAMPERED, UNSUPPORTED))


@case("openpgp.damage.other-content", "DATA-3")
def other_content(site: Site) -> Trial:
    """The archive inside is sound and is not the one that the MDC was made for."""
    return _send(site, LOCK.message(_forged(site), LOCK.mdc(_content(site))), refused(*TAMPERED))


@case("openpgp.damage.other-content-compressed", "DATA-3", twin="openpgp.read.zip")
def other_content_compressed(site: Site) -> Trial:
    """A decompressor stops at the end of its stream, so the MDC after it may never be read."""
    return _send(
        site, LOCK.message(pgp.compressed(_forged(site)), LOCK.mdc(_content(site))), refused(*TAMPERED)
    )


@case(
    "openpgp.zip.damage.other-content",
    "DATA-3",
    format="openpgp",
    needs=["zip"],
    twin="openpgp.zip.read.plain",
)
def other_zip(site: Site) -> Trial:
    """A zip is decrypted by another path than a tar.gz, which needs the same check."""
    forged = pgp.literal(zip.archive(zip.entries(members(_FORGED))))
    return PGP_ZIP.holding(site, LOCK.message(forged, LOCK.mdc(pgp.literal(zipped()))), refused(*TAMPERED))


@case("openpgp.damage.large-message", "DATA-3", twin="openpgp.read.large-file")
def large_message(site: Site) -> Trial:
    """A reader may check first while a message fits its buffer, and stream unchecked once it does not."""
    forged = pgp.literal(inner(site, members(plus("long.ogg", noise(3 * 2**20 + 17)))))
    return _send(site, LOCK.message(forged, LOCK.mdc(_content(site))), refused(*TAMPERED))


@case("openpgp.damage.ciphertext", "DATA-3")
def ciphertext(site: Site) -> Trial:
    """A flipped bit garbles a block, and the archive's reader meets it before the MDC does."""
    return _send(site, flipped(LOCK.message(_content(site)), 1500), refused(*TAMPERED))


@case("openpgp.damage.mdc-last-byte", "DATA-3")
def mdc_last_byte(site: Site) -> Trial:
    """All twenty bytes of the MDC count."""
    return _send(site, flipped(LOCK.message(_forged(site)), -1), refused(*TAMPERED))


@case("openpgp.damage.mdc-stripped", "DATA-3")
def mdc_stripped(site: Site) -> Trial:
    """A reader that checks the MDC only if it finds one is defeated by leaving it off."""
    return _send(site, LOCK.message(_forged(site), mdc=b""))


@case("openpgp.damage.mdc-header", "DATA-3")
def mdc_header(site: Site) -> Trial:
    """With its tag changed the MDC is an unknown packet, which a lenient parser skips."""
    return _send(site, LOCK.message(_forged(site), b"\xfc" + LOCK.mdc(_content(site))[1:]))


@case("openpgp.damage.salt", "DATA-3")
def salt(site: Site) -> Trial:
    """A damaged salt gives another key, just as a wrong passphrase does."""
    return _send(site, flipped(LOCK.message(_content(site)), 8), refused(*TAMPERED))


@case("openpgp.damage.aead-chunk", "DATA-3", twin="openpgp.feature.v2-ocb")
def aead_chunk(site: Site) -> Trial:
    """One chunk's tag is wrong."""
    lock = pgp.AeadLock(PASSPHRASE)
    first, second, *rest = lock.chunks(_forged(site))
    return _aead(site, lock, [first, flipped(second, -1), *rest])


@case("openpgp.damage.aead-final-tag", "DATA-3", twin="openpgp.feature.v2-ocb")
def aead_final_tag(site: Site) -> Trial:
    """Only the final tag shows that no chunks were taken off the end."""
    lock = pgp.AeadLock(PASSPHRASE)
    return _aead(site, lock, [*lock.chunks(_forged(site))[:-1], lock.chunks(_content(site))[-1]])


@case("openpgp.damage.gnupg-ocb-final-tag", "DATA-3", twin="openpgp.feature.gnupg-ocb")
def gnupg_final_tag(site: Site) -> Trial:
    """GnuPG's OCB packet has a final tag too, computed in another way."""
    lock = pgp.AeadLock(PASSPHRASE, version=5)
    return _aead(site, lock, [*lock.chunks(_forged(site))[:-1], lock.chunks(_content(site))[-1]])


@case("openpgp.damage.aead-reordered", "DATA-3", twin="openpgp.feature.v2-ocb")
def aead_reordered(site: Site) -> Trial:
    """Each chunk is sound, and two have changed places."""
    lock = pgp.AeadLock(PASSPHRASE)
    first, second, third, *rest = lock.chunks(_content(site))
    return _aead(site, lock, [first, third, second, *rest])


@case("openpgp.passphrase.passes-the-quick-check", "PASS-2")
def passes_the_quick_check(site: Site) -> Trial:
    """One wrong passphrase in 65,536 passes the two check bytes, and noise is then parsed as packets."""
    return PGP.holding(site, LOCK.message(_content(site)), _ANY_DAMAGE, passphrase=PASSES_THE_QUICK_CHECK)


@case("openpgp.cut.in-session-key", "DATA-1")
def in_session_key(site: Site) -> Trial:
    """The file ends inside the salt."""
    return _send(site, LOCK.key_packet()[:9])


@case("openpgp.cut.after-session-key", "DATA-1")
def after_session_key(site: Site) -> Trial:
    """A session key with no data after it is not an empty message."""
    return _send(site, LOCK.key_packet())


@case("openpgp.cut.in-length", "DATA-1")
def in_length(site: Site) -> Trial:
    """The file ends between the two bytes of a packet's length."""
    return _send(site, LOCK.key_packet() + LOCK.data_packet(_content(site))[:2])


@case("openpgp.cut.in-prefix", "DATA-1")
def in_prefix(site: Site) -> Trial:
    """There is too little ciphertext even to test the passphrase."""
    return _send(site, LOCK.key_packet() + LOCK.data_packet(_content(site))[:12])


@case("openpgp.cut.in-data", "DATA-1")
def in_data(site: Site) -> Trial:
    """CFB decrypts any length, so only the framing shows that the rest is missing."""
    return _send(site, LOCK.message(_content(site))[:1500])


@case("openpgp.cut.between-parts", "DATA-1", twin="openpgp.read.game")
def between_parts(site: Site) -> Trial:
    """The file ends where the next part's length should be."""
    return _send(
        site, LOCK.key_packet() + LOCK.data_packet(_content(site), frame=pgp.partial_packet)[: 1 + 3 * 513]
    )


@case("openpgp.cut.before-mdc", "DATA-3")
def before_mdc(site: Site) -> Trial:
    """Cutting the last 22 bytes leaves a whole archive that nothing vouches for."""
    return _send(site, LOCK.message(_forged(site))[:-22])


@case("openpgp.cut.aead-final-tag", "DATA-3", twin="openpgp.feature.v2-ocb")
def aead_without_final_tag(site: Site) -> Trial:
    """Every chunk is sound, and the final tag is gone."""
    lock = pgp.AeadLock(PASSPHRASE)
    return _aead(site, lock, lock.chunks(_forged(site))[:-1])


@case("openpgp.cut.archive-inside", "DATA-1")
def archive_inside(site: Site) -> Trial:
    """The MDC vouches for the message, not for the archive, which was cut before it was encrypted."""
    return _send(site, LOCK.message(pgp.literal(inner(site)[:-900])), refused(*BROKEN))


@case("openpgp.cut.compressed-stream", "DATA-1", twin="openpgp.read.bzip2")
def compressed_stream(site: Site) -> Trial:
    """The message is sound, and its BZip2 stream stops halfway."""
    return _send(site, LOCK.message(pgp.packet(pgp.COMPRESSED, b"\3" + bzip2(_content(site))[:900])))


@case("openpgp.damage.compressed-stream", "DATA-2", twin="openpgp.read.bzip2")
def damaged_compressed_stream(site: Site) -> Trial:
    """The message is sound, and its BZip2 stream is not, which raises an error of another kind."""
    return _send(site, LOCK.message(flipped(pgp.compressed(_content(site), pgp.BZIP2), 900)))


@case("openpgp.damage.trailing-data", "HARD-4")
def trailing_data(site: Site) -> Trial:
    """Data after the message is under no protection."""
    return _send(site, LOCK.message(_content(site)) + PAYLOAD, should_refuse(PLAIN, results=REFUSALS))


@case("openpgp.content.plain-literal-after", "SAFE-3")
def plain_literal_after(site: Site) -> Trial:
    """Anyone can append an unencrypted archive, which a reader that keeps the last literal would unpack."""
    return _send(site, LOCK.message(_content(site)) + _forged(site), _OR_REFUSED)


@case("openpgp.content.plain-literal-before", "SAFE-3")
def plain_literal_before(site: Site) -> Trial:
    """Anyone can put an unencrypted archive between the session key and the data."""
    return _send(site, LOCK.key_packet() + _forged(site) + LOCK.data_packet(_content(site)), _OR_REFUSED)


@case("openpgp.ambiguous.two-literals", "HARD-3")
def two_literals(site: Site) -> Trial:
    """Of two archives in one message, readers take the first, the last or both."""
    return _send(
        site, LOCK.message(_content(site) + _forged(site)), should_refuse(PLAIN, _FORGED, results=REFUSALS)
    )


@case("openpgp.ambiguous.two-messages", "HARD-3")
def two_messages(site: Site) -> Trial:
    """Two messages end to end open with one passphrase."""
    both = LOCK.message(_content(site)) + LOCK.message(_forged(site))
    return _send(site, both, should_refuse(PLAIN, _FORGED, results=REFUSALS))


@case("openpgp.unprotected.no-mdc", "HARD-9")
def no_mdc(site: Site) -> Trial:
    """The old data packet has no integrity protection, and any message can be rewritten into one."""
    return _send(
        site,
        LOCK.key_packet() + LOCK.unprotected_packet(_content(site)),
        should_refuse(PLAIN, results=REFUSALS),
    )


@case("openpgp.unprotected.not-encrypted", "HARD-9")
def not_encrypted(site: Site) -> Trial:
    """gpg 'decrypts' a bare literal packet with success, so any passphrase seems to be right."""
    return _send(site, _content(site), should_refuse(PLAIN))


@case("openpgp.unprotected.only-compressed", "HARD-9")
def only_compressed(site: Site) -> Trial:
    """'gpg --store' compresses and does not encrypt."""
    return _send(site, pgp.compressed(_content(site)), should_refuse(PLAIN))


@case("openpgp.field.no-session-key", "SAFE-2")
def no_session_key(site: Site) -> Trial:
    """Encrypted data with no session key before it leaves a list of keys empty."""
    return _send(site, LOCK.data_packet(_content(site)), refused())


@case("openpgp.field.session-key-empty", "SAFE-2")
def session_key_empty(site: Site) -> Trial:
    """The session key packet has no body."""
    return _key_packet(site, b"")


@case("openpgp.field.session-key-version", "SAFE-2")
def session_key_version(site: Site) -> Trial:
    """A session key packet of an unknown version stands before one that can be used."""
    unknown = pgp.packet(pgp.PASSPHRASE, b"\x09" + noise(12))
    return _send(site, join(pgp.recipient_packet(), unknown, LOCK.message(_content(site))), _OR_REFUSED)


@case("openpgp.field.unknown-cipher", "SAFE-2")
def unknown_cipher(site: Site) -> Trial:
    """The cipher's number is in no table."""
    return _key_packet(site, b"\4\x63" + bytes(pgp.S2k(salt=b"12345678")))


@case("openpgp.field.twofish", "SAFE-2")
def twofish(site: Site) -> Trial:
    """Twofish is in OpenPGP's table and missing from most libraries, which find out late."""
    return _key_packet(site, bytes([4, pgp.TWOFISH]) + bytes(pgp.S2k(salt=b"12345678")))


@case("openpgp.field.unknown-aead-mode", "SAFE-2")
def unknown_aead_mode(site: Site) -> Trial:
    """The AEAD mode's number is in no table, so the nonce has no known length."""
    return _send(site, pgp.AeadLock(PASSPHRASE, mode=99).message(_content(site)), refused())


@case("openpgp.field.unknown-hash", "SAFE-2")
def unknown_hash(site: Site) -> Trial:
    """The hash's number is in no table."""
    return _key_packet(site, b"\4\x09\3\x63" + b"12345678\x60")


@case("openpgp.field.unknown-key-derivation", "SAFE-2")
def unknown_key_derivation(site: Site) -> Trial:
    """String-to-key type 2 is reserved, and has no known length."""
    return _key_packet(site, b"\4\x09\2\x08" + b"12345678\x60")


@case("openpgp.field.argon2-zero-lanes", "SAFE-2")
def argon2_zero_lanes(site: Site) -> Trial:
    """Argon2 divides its memory by the number of lanes."""
    return _key_packet(site, b"\4\x09" + bytes(pgp.Argon2(lanes=0)))


@case("openpgp.field.data-version", "SAFE-2")
def data_version(site: Site) -> Trial:
    """The encrypted packet has a version that does not exist."""
    return _send(site, LOCK.key_packet() + flipped(LOCK.data_packet(_content(site)), 3, 8), _OR_REFUSED)


@case("openpgp.field.versions-mixed", "SAFE-2", twin="openpgp.feature.v2-ocb")
def versions_mixed(site: Site) -> Trial:
    """A version 6 session key names no cipher, and version 1 data needs one."""
    data = pgp.Lock(PASSPHRASE, wraps=pgp.AES256).data_packet(_content(site))
    return _send(site, pgp.AeadLock(PASSPHRASE).key_packet() + data, _OR_REFUSED)


@case("openpgp.field.length-past-end", "SAFE-2")
def length_past_end(site: Site) -> Trial:
    """A packet's length of four gigabytes is allocated, or is negative when signed."""
    message = LOCK.message(_content(site), frame=lambda tag, body: pgp.packet(tag, body, 2**32 - 1))
    return _send(site, message, _OR_REFUSED)


@case("openpgp.field.literal-name-past-end", "SAFE-2")
def literal_name_past_end(site: Site) -> Trial:
    """The literal's name is longer than its packet."""
    return _send(site, LOCK.message(pgp.packet(pgp.LITERAL, b"b\xffshort")), refused())


@case("openpgp.field.no-content", "SAFE-2")
def no_content(site: Site) -> Trial:
    """The message decrypts soundly to no packets at all."""
    return _send(site, LOCK.message(b""), refused())


@case("openpgp.field.no-packets", "SAFE-2")
def no_packets(site: Site) -> Trial:
    """The message decrypts soundly to text that is no packet."""
    return _send(site, LOCK.message(PAYLOAD), refused())


@case("openpgp.field.unknown-compression", "SAFE-2")
def unknown_compression(site: Site) -> Trial:
    """The compression method's number is in no table."""
    return _send(site, LOCK.message(pgp.compressed(_content(site), 99)), _OR_REFUSED)


@case("openpgp.field.aead-chunk-size", "SAFE-2", twin="openpgp.feature.v2-ocb")
def aead_chunk_size(site: Site) -> Trial:
    """A chunk size of 2^46 bytes is allocated before it is read."""
    return _send(site, pgp.AeadLock(PASSPHRASE, chunk_octet=40).message(_content(site)), _OR_REFUSED)


@case("openpgp.field.nested-compression", "SAFE-2", twin="openpgp.read.uncompressed-packet")
def nested_compression(site: Site) -> Trial:
    """A parser that recurses for each compressed packet overflows its stack."""
    return _send(site, LOCK.message(b"\xa3\0" * 100_000 + _content(site)), _OR_REFUSED)


@case("openpgp.field.one-byte-parts", "SAFE-2", twin="openpgp.read.game")
def one_byte_parts(site: Site) -> Trial:
    """A reader that joins each part to all before it, or recurses for each, chokes on many tiny ones."""
    files = plus("long.ogg", noise(60_000))
    message = LOCK.message(
        pgp.literal(inner(site, members(files))),
        frame=lambda tag, body: pgp.partial_packet(tag, body, (9, 0)),
    )
    return _send(site, message, opens(files, or_refused=REFUSALS))


@case("openpgp.content.archive-in-another-packet", "SAFE-2")
def archive_in_another_packet(site: Site) -> Trial:
    """The message decrypts soundly to a user id, which a cast to literal data throws on."""
    return _send(site, LOCK.message(pgp.packet(13, inner(site))), refused())


@case("openpgp.field.argon2-zero-passes", "SAFE-2")
def argon2_zero_passes(site: Site) -> Trial:
    """Argon2 libraries throw an argument error, and not a cipher's, for no passes."""
    return _key_packet(site, b"\4\x09" + bytes(pgp.Argon2(passes=0)))
