"""Botched passphrases, and the wrong result for a file that is rightly refused."""

import unicodedata

from ..sound.reader import Extractor, Reader
from ..sound.streams import DAMAGED, NO_PASSPHRASE, UNSUPPORTED, WRONG_PASSPHRASE, Refused, need
from . import breaks, skipped
from .reading import Renaming


class TryingNothing(Reader):
    def secret(self, scheme):
        return b"" if self.passphrase is None and self.tries(scheme) else super().secret(scheme)


@breaks("PASS-1")
class TriesAZipWithNoPassphrase(TryingNothing):
    def tries(self, scheme):
        return scheme == "zip"


@breaks("PASS-1")
class TriesAFolderWithNoPassphrase(TryingNothing):
    def tries(self, scheme):
        return self.input.is_dir()


@breaks("PASS-1")
class AsksOnlyIfTheFirstEntryIsEncrypted(Reader):
    def check_passphrase_given(self, records):
        super().check_passphrase_given(records[:1])
        if any(record.flags & 1 for record in records):
            need(self.passphrase, "an encrypted entry")


@breaks("PASS-1")
class RemembersTheLastPassphrase(Reader):
    last = None

    def secret(self, scheme):
        self.passphrase = self.last = self.passphrase or self.last
        return super().secret(scheme)


@breaks("PASS-2")
class ChecksNoVerifier(Reader):
    check_verifier = skipped


@breaks("PASS-2")
class MakesNoQuickCheck(Reader):
    def quick_check(self, prefix, block):
        return True


@breaks("PASS-2")
class AsksAgainForAWrongPassphrase(Renaming):
    about, said = "quick check|verifier", NO_PASSPHRASE


@breaks("PASS-2")
class CachesKeysBySalt(Reader):
    def __init__(self):
        self.keys = {}

    def aes_keys(self, salt, size):
        return self.keys.setdefault((salt, size), super().aes_keys(salt, size))


@breaks("READ-7")
class CallsABadWrappedKeyUnsupported(Reader):
    def unwrap(self, *arguments):
        need(found := super().unwrap(*arguments), "an unknown cipher", UNSUPPORTED)
        return found


@breaks("PASS-2")
class RetriesInLowerCase(Reader):
    def run(self, job, input, store, passphrase, limits):
        reply = super().run(job, input, store, passphrase, limits)
        if reply["result"] == WRONG_PASSPHRASE:
            return super().run(job, input, store, passphrase.lower(), limits)
        return reply


@breaks("PASS-3")
class TrimsPassphrases(Extractor):
    def encode_passphrase(self, passphrase, scheme):
        return passphrase.strip().encode()


@breaks("PASS-3")
class NormalisesPassphrases(Extractor):
    def encode_passphrase(self, passphrase, scheme):
        return unicodedata.normalize("NFC", passphrase).encode()


@breaks("PASS-3")
class CutsPassphrasesAt64Bytes(Extractor):
    def encode_passphrase(self, passphrase, scheme):
        return passphrase.encode()[:64]


@breaks("PASS-3")
class TriesAnEmptyPassphrase(Reader):
    def secret(self, scheme):
        return b"" if self.passphrase == "" else super().secret(scheme)


@breaks("PASS-3")
class RefusesAnUnneededPassphrase(Extractor):
    def tar_entries(self, file):
        need(not self.passphrase or "OpenPgp" in self.layers, "not encrypted")
        return super().tar_entries(file)


@breaks("KIND-1")
class CallsForeignFilesDamaged(Renaming):
    about, said = "Unknown", DAMAGED


@breaks("KIND-1")
class CallsAnEmptyFileDamaged(Reader):
    def unpack_input(self):
        need(self.input.stat().st_size, "cut short")
        super().unpack_input()


@breaks("KIND-5")
class TakesAnyHighByteForOpenPgp(Reader):
    def opens_message(self, byte):
        return byte & 0x80


@breaks("KIND-2")
class GoesByTheExtension(Reader):
    def kind_of(self, file):
        named = {".zip": "Zip", ".gz": "TarGz", ".gpg": "OpenPgp"}.get(self.input.suffix)
        return named if named and not self.layers else super().kind_of(file)

    level_sniff = None


@breaks("KIND-2")
class GoesByTheLiteralsName(Reader):
    def kind_of(self, file):
        kind = super().kind_of(file)
        if self.layers and kind in ("Zip", "TarGz"):
            return "Zip" if self.literal_name.endswith(".zip") else "TarGz"
        return kind

    level_sniff = None


@breaks("KIND-3")
class KnowsNo7z(Reader):
    def refuse_kind(self, kind):
        super().refuse_kind("Unknown")


@breaks("KIND-3")
class KnowsNo7zInsideOpenPgp(Reader):
    def refuse_kind(self, kind):
        super().refuse_kind("Unknown" if len(self.layers) > 1 else kind)


@breaks("KIND-4")
class SniffsOnlyPk(Reader):
    zip_magic = (b"PK",)


@breaks("KIND-4")
class SniffsNoSpanningMarker(Reader):
    zip_magic = Reader.zip_magic[:3]


@breaks("KIND-4")
class SniffsOnlyOldPackets(Reader):
    def opens_message(self, byte):
        return byte != 0xC3 and super().opens_message(byte)


@breaks("KIND-4")
class SniffsOnlyEightBytes(Reader):
    def sniff(self, start):
        return super().sniff(start) if len(start) == 8 else "Unknown"


@breaks("KIND-4")
class SniffsHalfOf7z(Reader):
    def sniff(self, start):
        return "SevenZip" if start.startswith(b"7z") else super().sniff(start)


@breaks("DATA-1")
class CallsACutZipEmpty(Extractor):
    def zip_entries(self, file):
        try:
            self.end_record(file)
        except Refused as refusal:
            if str(refusal) == "no end record":
                return ()
        return super().zip_entries(file)


@breaks("PASS-1")
class RemembersThePassphrase(Reader):
    passphrase = None

    def run(self, job, input, store, passphrase, limits):
        return super().run(job, input, store, passphrase or self.passphrase, limits)


@breaks("SAFE-4")
class ReservesAPacketsStatedLength(Extractor):
    def part(self, stream, size):
        self.buffer = b"\1" * min(size, 2**29)
        return super().part(stream, size)
