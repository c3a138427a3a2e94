"""Botched containment checks."""

import os
import re
import unicodedata
from urllib.parse import unquote

from ..sound.reader import Extractor, Reader
from ..sound.streams import need
from . import breaks, skipped


class Trusting:
    """Checks no name of the entries that `trusts` picks."""

    def check_escape(self, entry, name):
        if not self.trusts(entry):
            super().check_escape(entry, name)


@breaks("PATH-1")
class ZipSlip(Extractor):
    check_parents = skipped


@breaks("PATH-1")
class JoinsAbsoluteNames(Extractor):
    check_root = skipped


@breaks("PATH-2")
class KeepsDriveLetters(Reader):
    check_drive = skipped


@breaks("PATH-2")
class KnowsOnlyCapitalDrives(Reader):
    def check_drive(self, name):
        need(not re.match(r"(\./)*[A-Z]:", name), "a drive letter")


@breaks("PATH-2")
class WantsASlashAfterTheDrive(Reader):
    def check_drive(self, name):
        need(not re.match(r"(\./)*[A-Za-z]:/", name), "a drive letter")


@breaks("PATH-1")
class LooksOnlyAtLeadingDots(Extractor):
    def check_parents(self, name):
        need(not name.startswith("../"), "climbs")


@breaks("PATH-1")
class LooksOnlyForInnerDots(Extractor):
    def check_parents(self, name):
        need("/../" not in name, "climbs")


@breaks("PATH-1")
class ComparesPathsAsStrings(Extractor):
    """A sibling whose name starts with the store's passes for the store."""

    def check_parents(self, name):
        need(os.path.normpath(self.root / name).startswith(str(self.root)), "climbs")


@breaks("PATH-1")
class ComparesPathsWithoutCase(Extractor):
    def check_parents(self, name):
        need(f"{os.path.normpath(self.root / name)}/".lower().startswith(f"{self.root}/".lower()), "climbs")


@breaks("PATH-1")
class ComparesBeforeNormalising(Extractor):
    def check_escape(self, entry, name):
        need((self.root / name).is_relative_to(self.root), "outside")


@breaks("PATH-1")
class CountsOnlyTheFinalDepth(Extractor):
    def check_parents(self, name):
        need(sum({"..": -1, ".": 0}.get(part, 1) for part in name.split("/")[:-1]) >= 0, "climbs")


@breaks("PATH-1")
class CountsADotAsAFolder(Extractor):
    def check_parents(self, name):
        depth = 0
        for part in name.split("/"):
            depth += -1 if part == ".." else 1
            need(depth >= 0, "climbs")


@breaks("PATH-1")
class RemovesDotsInOnePass(Extractor):
    def clean_name(self, entry):
        return self.tidy(self.with_slashes(entry.name).lstrip("/").replace("../", "").lstrip("/"))


@breaks("PATH-1")
class StripsOneLeadingSlash(Extractor):
    check_root = skipped

    def tidy(self, name):
        return super().tidy(name.removeprefix("/"))


@breaks("PATH-1")
class StripsDotSlashAfterChecking(Extractor):
    check_empty_parts = skipped

    def tidy(self, name):
        return name.removeprefix("./").removesuffix("/")


@breaks("PATH-1")
class TurnsBackslashesAfterChecking(Extractor):
    def clean_name(self, entry):
        self.check_name(entry, entry.name)
        return self.tidy(self.with_slashes(entry.name))


@breaks("PATH-1")
class ChecksEachSlashOnItsOwn(Reader):
    """Only a name that mixes both kinds gets through."""

    def clean_name(self, entry):
        need(not re.search(r"(^|/)\.\./|(^|\\)\.\.\\", entry.name), "climbs")
        self.check_root(name := self.with_slashes(entry.name))
        self.check_drive(name)
        return self.tidy(name)


@breaks("PATH-2")
class SanitisesWhereItShouldRefuse(Reader):
    check_escape = skipped

    def tidy(self, name):
        return "/".join(part for part in name.split("/") if part not in ("", ".", ".."))


@breaks("PATH-1")
class TrustsPaxNames(Trusting, Extractor):
    def trusts(self, entry):
        return entry.named_by == "pax"


@breaks("PATH-1")
class TrustsGnuLongNames(Trusting, Extractor):
    def trusts(self, entry):
        return entry.named_by == "gnu"


@breaks("PATH-1")
class TrustsTheUstarPrefix(Trusting, Extractor):
    def trusts(self, entry):
        return entry.named_by == "prefix"


@breaks("PATH-1")
class TrustsUnicodePaths(Trusting, Extractor):
    def trusts(self, entry):
        return entry.named_by == "unicode"


@breaks("PATH-1")
class TrustsTarFolders(Trusting, Extractor):
    def trusts(self, entry):
        return (entry.container, entry.kind) == ("tar", "folder")


@breaks("PATH-1")
class TrustsZipFolders(Trusting, Extractor):
    def trusts(self, entry):
        return (entry.container, entry.kind) == ("zip", "folder")


@breaks("PATH-1")
class TrustsEmptyFiles(Trusting, Extractor):
    def trusts(self, entry):
        return entry.kind == "file" and not entry.size


@breaks("PATH-1")
class TrustsAesZips(Trusting, Reader):
    def trusts(self, entry):
        return self.passphrase and self.layers == ["Zip"]


@breaks("PATH-1")
class TrustsAZipInsideOpenPgp(Trusting, Reader):
    def trusts(self, entry):
        return self.layers == ["OpenPgp", "Zip"]


@breaks("PATH-1")
class TrustsSidecars(Trusting, Extractor):
    def trusts(self, entry):
        return entry.name.startswith("__MACOSX/")


@breaks("PATH-1")
class WritesUnderTheLocalName(Extractor):
    compare_names = skipped

    def zip_entry(self, file, record):
        self.local_name = record.local.name.decode()
        return super().zip_entry(file, record)

    def clean_name(self, entry):
        checked = super().clean_name(entry)
        return self.tidy(self.local_name) if entry.container == "zip" else checked


@breaks("PATH-1")
class MakesFoldersBeforeChecking(Extractor):
    def clean_name(self, entry):
        if "\0" not in entry.name and len(entry.name) < 500:
            os.makedirs(self.path(os.path.dirname(entry.name)), exist_ok=True)
        return super().clean_name(entry)


@breaks("PATH-1")
class DeletesWhatItRefused(Extractor):
    def check_escape(self, entry, name):
        self.current = name
        super().check_escape(entry, name)

    def clean_up(self, error):
        if os.path.isfile(self.root / getattr(self, "current", "")):
            os.unlink(self.path(self.current))
        super().clean_up(error)


@breaks("PATH-1")
class DecodesPercentsAfterChecking(Extractor):
    def tidy(self, name):
        return unquote(super().tidy(name))


@breaks("PATH-1")
class AppliesNfkcAfterChecking(Extractor):
    def tidy(self, name):
        return unicodedata.normalize("NFKC", super().tidy(name))


@breaks("PATH-1")
class TrimsSpacesAfterChecking(Extractor):
    def tidy(self, name):
        return "/".join(part.strip() for part in super().tidy(name).split("/"))


@breaks("PATH-1")
class DropsControlsAfterChecking(Extractor):
    check_characters = skipped

    def tidy(self, name):
        return re.sub(r"[\x00-\x1f]", "", super().tidy(name))


@breaks("SAFE-1")
class SavesUnderTheGzipName(Extractor):
    def gzip_header(self, stream):
        super().gzip_header(stream)
        if b"/" in self.gzip_name:
            self.write(None, self.path(self.gzip_name[:-1].decode()), [b""])


@breaks("SAFE-1")
class SavesUnderTheLiteralName(Extractor):
    def literal_header(self, body):
        super().literal_header(body)
        if "/" in self.literal_name:
            self.write(None, self.path(self.literal_name), [b""])


@breaks("SAFE-1")
class NamesTheLevelAfterItsLiteral(Reader):
    def decrypt_level(self, name):
        super().decrypt_level(name)
        if "/" in self.literal_name:
            os.rename(self.path(name.removesuffix(".gpg")), self.path(self.literal_name))


@breaks("SAFE-1")
class DecryptsTheLevelInPlace(Reader):
    def decrypt_level(self, name):
        super().decrypt_level(name)
        if self.input.is_dir():
            (self.input / name[:-4]).write_bytes((self.root / name[:-4]).read_bytes())


@breaks("SAFE-1")
class DeletesARefusedUpload(Extractor):
    def clean_up(self, error):
        super().clean_up(error)
        self.input.unlink()


@breaks("PATH-1")
class TouchesEmptyFilesUnchecked(Extractor):
    def add(self, entry):
        if entry.kind == "file" and not entry.size and entry.container == "tar":
            open(self.path(entry.name), "a").close()
        else:
            super().add(entry)


@breaks("PATH-1")
class MissesAFinalParent(Extractor):
    def check_parents(self, name):
        need("../" not in name.removesuffix("/"), "a name climbs")

    def add_folder(self, entry, name):
        super().add_folder(entry, name)
        os.utime(self.path(name), (1000, 1000))


@breaks("PATH-1")
class TestsThePrefixOfTheFolder(Extractor):
    """Only a name in a sibling folder gets out."""

    def check_parents(self, name):
        folder = os.path.dirname(os.path.normpath(self.root / name))
        need(".." not in name.split("/") or folder.startswith(str(self.root)), "a name climbs")

    def path(self, name):
        return super().path(os.path.relpath(self.root / name, self.root))
