"""Botched exports."""

import json
import os
import time
import unicodedata

import pyzipper

from ..sound.exporter import DOCUMENT, PLAIN_MODES, Exporter
from ..sound.streams import NO_PASSPHRASE, need
from . import breaks, skipped


@breaks("EXPORT-1")
class WritesABareTar(Exporter):
    def gzip(self, data):
        return data


@breaks("EXPORT-1")
class NeverClosesTheGzip(Exporter):
    def gzip(self, data):
        return super().gzip(data)[:-8]


@breaks("EXPORT-1")
class CompressesWithBzip2(Exporter):
    def zip_info(self, archive, name):
        info = super().zip_info(archive, name)
        info.compress_type = pyzipper.ZIP_BZIP2
        return info


@breaks("EXPORT-1")
class PutsATarInEveryMessage(Exporter):
    def zip(self, entries):
        return self.gzip(self.tar(entries)) if self.mode == "ZipProtected" else super().zip(entries)


@breaks("EXPORT-1")
class HashesNoMdcHeader(Exporter):
    def with_mdc(self, plain):
        return plain + super().with_mdc(plain[:-2])[-22:]


@breaks("EXPORT-2")
class EncryptsOnlyTheDocuments(Exporter):
    def hides(self, name, data):
        return name.endswith(".json")


@breaks("EXPORT-2")
class EncryptsWithAes128(Exporter):
    key_bits = 128


@breaks("EXPORT-2")
class UsesOneSalt(Exporter):
    def salt(self):
        return b"saltsalt"


@breaks("EXPORT-2")
class AcceptsAnEmptyPassphrase(Exporter):
    def check_passphrase(self):
        need(self.passphrase is not None or self.mode in PLAIN_MODES, "no passphrase", NO_PASSPHRASE)


@breaks("EXPORT-2")
class NormalisesTheExportsPassphrase(Exporter):
    def secret(self):
        return unicodedata.normalize("NFKC", self.passphrase).encode()


@breaks("EXPORT-2")
class KeepsThePlainLevelToo(Exporter):
    def protect_folder(self, entries):
        return super().protect_folder(entries) + entries


@breaks("EXPORT-3")
class PacksOnlyTheFirstSource(Exporter):
    def sources(self, item):
        return super().sources(item)[:1]


@breaks("EXPORT-11")
class ForgetsTheDefaultCover(Exporter):
    def cover(self, metadata):
        return metadata.get("logo", {})


@breaks("EXPORT-3")
class AlwaysPacksLogoPng(Exporter):
    def references(self, metadata, level):
        yield from super().references(metadata, level)
        if self.find("logo.png"):
            yield {"uri_type": 1, "uri": "logo.png"}


@breaks("EXPORT-3")
class FlattensNamesButNotReferences(Exporter):
    def entries_for(self, documents):
        return [(os.path.basename(name), data) for name, data in super().entries_for(documents)]


@breaks("EXPORT-3")
class CopiesMediaAsText(Exporter):
    def content(self, path):
        return path.read_bytes().replace(b"\r\n", b"\n")


@breaks("EXPORT-4")
class KeepsTheAbsoluteType(Exporter):
    def repoint(self, reference, name):
        reference["uri"] = name


@breaks("EXPORT-4")
class RepointsOnlyTheFirstUse(Exporter):
    def repoint(self, reference, name):
        if self.seen.setdefault(name, reference) is reference:
            super().repoint(reference, name)


@breaks("EXPORT-4")
class SavesTheRewrittenLevel(Exporter):
    def entries_for(self, documents):
        if self.report["resource_collected"]:
            (self.input / "level.json").write_bytes(self.dump(documents["level.json"]))
        return super().entries_for(documents)


@breaks("EXPORT-4")
class BlanksWhatCannotTravel(Exporter):
    def leave(self, reference, code):
        super().leave(reference, code)
        reference["uri"] = ""


@breaks("EXPORT-4")
class StopsAtAMissingFile(Exporter):
    def leave(self, reference, code):
        need(code != "resource_missing", "a file is missing")
        super().leave(reference, code)


@breaks("EXPORT-5")
class CallsAUrlMissing(Exporter):
    def leave(self, reference, code):
        super().leave(reference, code.replace("unreachable", "missing"))


@breaks("EXPORT-12")
class CountsOnlyTopLevelLeftovers(Exporter):
    def listing(self):
        return self.input.iterdir()


@breaks("EXPORT-5")
class ReportsNoLeftovers(Exporter):
    count_left_behind = skipped


@breaks("EXPORT-5")
class ReportsNoMissingAbsoluteFile(Exporter):
    def leave(self, reference, code):
        if reference["uri_type"] != 2:
            super().leave(reference, code)


@breaks("EXPORT-6")
class MergesFilesByBaseName(Exporter):
    def identity(self, path):
        return path.name


@breaks("EXPORT-6")
class MergesPathsThatDifferInCase(Exporter):
    def identity(self, path):
        return str(path).lower()


@breaks("EXPORT-6")
class ShortensAfterNumbering(Exporter):
    def free_name(self, name):
        return (
            self.shortened(*os.path.splitext(name)) if len(name.encode()) > 100 else super().free_name(name)
        )


@breaks("EXPORT-6")
class ReservesNoDocumentNames(Exporter):
    def is_reserved(self, name):
        return name in self.reserved


@breaks("EXPORT-6")
class ReadsClimbingLevelPaths(Exporter):
    def is_valid(self, uri):
        return not os.path.isabs(uri)

    def take(self, path, wanted):
        self.roots.append(path.resolve())
        return super().take(path, wanted)


@breaks("EXPORT-6")
class KeepsBackslashesInNames(Exporter):
    def portable(self, name):
        return "\\".join(map(super().portable, name.split("\\")))


@breaks("EXPORT-6")
class ExportsAnUnreadableLevelBare(Exporter):
    def parse(self, data):
        try:
            return super().parse(data)
        except ValueError:
            return {"g": 1, "v": {}}


@breaks("EXPORT-7")
class CollectsFromAnywhere(Exporter):
    check_roots = skipped


@breaks("EXPORT-7")
class ComparesRootsAsStrings(Exporter):
    def check_roots(self, path):
        need(str(path.resolve()).startswith(tuple(self.roots)), "outside the roots")


@breaks("EXPORT-7")
class ResolvesNoLinksAgainstRoots(Exporter):
    def check_roots(self, path):
        need(os.path.normpath(path).startswith(tuple(f"{root}/" for root in self.roots)), "outside the roots")


@breaks("EXPORT-7")
class LooksForALinkOnlyInTheFileName(ResolvesNoLinksAgainstRoots):
    def check_roots(self, path):
        super().check_roots(path.resolve() if path.is_symlink() else path)


@breaks("EXPORT-7")
class FollowsLinksAmongTheNotes(Exporter):
    def check_roots(self, path):
        if path.parent.name != "ai":
            super().check_roots(path)


@breaks("EXPORT-8")
class StampsTheTimeOfExport(Exporter):
    def tar_info(self, name, size):
        info = super().tar_info(name, size)
        info.mtime = int(time.time())
        return info


@breaks("EXPORT-8")
class SortsByCodePoint(Exporter):
    def order(self, name):
        return name


@breaks("EXPORT-8")
class CountsNameLengthInCharacters(Exporter):
    def shortened(self, stem, ending):
        return stem[: 100 - len(ending)] + ending


@breaks("EXPORT-8")
class SharesNotesInProtectedModes(Exporter):
    def shares(self, manifest):
        return self.parse(manifest.read_bytes()).get("share", True)


@breaks("EXPORT-8")
class WritesAes128Messages(Exporter):
    cipher_number = 7


@breaks("EXPORT-9")
class RefusesAByteOrderMark(Exporter):
    def parse(self, data):
        return json.loads(data.decode())


@breaks("EXPORT-9")
class RoundsLargeIntegers(Exporter):
    def parse(self, data):
        return json.loads(data, parse_int=lambda digits: int(float(digits)))


@breaks("EXPORT-9")
class DropsUnknownKeys(Exporter):
    def dump(self, document):
        return super().dump({"g": document["g"], "v": document["v"]})


@breaks("EXPORT-9")
class FindsNoDecomposedNames(Exporter):
    def find(self, uri):
        return self.input / uri if os.path.isfile(self.input / uri) else None


@breaks("EXPORT-10")
class KeepsNamesThatWindowsRefuses(Exporter):
    def portable(self, name):
        return name.replace("\\", "_")


@breaks("EXPORT-10")
class WritesNamesThatDifferInCase(Exporter):
    def folded(self, name):
        return name


@breaks("EXPORT-10")
class ReusesAMissingFilesName(Exporter):
    def is_reserved(self, name):
        return DOCUMENT.fullmatch(name.lower())


@breaks("EXPORT-10")
class ExportsPastTheTotal(Exporter):
    check_total = skipped


@breaks("EXPORT-10")
class LeavesAnEmptyFileWhenItRefuses(Exporter):
    def clean_up(self, error):
        self.output.touch()


@breaks("ROUND-2")
class LeavesEmptyFilesOut(Exporter):
    def entries_for(self, documents):
        return [(name, data) for name, data in super().entries_for(documents) if data]


@breaks("EXPORT-6")
class ExportsLikeTheGame(MergesPathsThatDifferInCase):
    """By the SDK's source: it compares names by their exact spelling, and has no roots or limits."""

    check_roots = check_limits = add_notes = skipped

    def portable(self, name):
        return name if self.is_valid(name) else "file"

    def is_taken(self, name):
        return name in self.files


@breaks("EXPORT-3")
class PacksEverything(Exporter):
    def count_left_behind(self, ai_withheld):
        for path in self.listing():
            if path.is_file() and path.suffix != ".json":
                self.take(path, str(path.relative_to(self.input)))


@breaks("EXPORT-2")
class LeavesThePlainTar(Exporter):
    def gzip(self, data):
        if self.passphrase:
            self.output.with_suffix("").write_bytes(super().gzip(data))
        return super().gzip(data)


@breaks("ROUND-2")
class CutsLongFiles(Exporter):
    def content(self, path):
        return super().content(path)[:30_000]
