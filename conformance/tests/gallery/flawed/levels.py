"""Botched finding of a level's documents, and botched peeks."""

import json
import os

from ..sound.reader import Peeker, Reader
from ..sound.streams import DAMAGED, NOT_AN_ARCHIVE, Refused, need
from . import breaks, skipped


@breaks("LEVEL-1")
class KnowsNoBlobs(Reader):
    level_names = Reader.level_names[:2]


@breaks("LEVEL-1")
class KnowsNoProtectedBlobs(Reader):
    level_names = Reader.level_names[:3]


@breaks("LEVEL-1")
class KeepsTheEncryptedLevelToo(Reader):
    def decrypt_level(self, name):
        super().decrypt_level(name)
        self.kept = name, (self.root / name).read_bytes()

    def open_level(self, name):
        self.kept = None
        super().open_level(name)
        if self.kept:
            (self.root / self.kept[0]).write_bytes(self.kept[1])


@breaks("LEVEL-1")
class ReadsOnlyTheTopOfAFolder(Reader):
    def folder_entries(self, folder, prefix):
        return () if prefix else super().folder_entries(folder, prefix)


@breaks("LEVEL-1")
class WantsBothDocumentsInOneFormat(Reader):
    def open_level(self, name):
        other = "metadata.blob" if "json" in (name or "") else "metadata.json"
        need(not name or not (self.root / other).exists(), "mixed formats")
        super().open_level(name)


@breaks("LEVEL-2")
class NeedsNoLevel(Reader):
    def open_level(self, name):
        super().open_level(name or "level.json")


@breaks("LEVEL-2")
class FindsALevelAtAnyDepth(Reader):
    def find_level(self):
        return super().find_level() or next((path.name for path in self.root.rglob("level.json")), None)


@breaks("LEVEL-2")
class TakesAFolderForTheLevel(Reader):
    def find_level(self):
        return next((name for name in self.level_names if (self.root / name).exists()), None)


@breaks("LEVEL-2")
class TakesAnyExtensionForTheLevel(Reader):
    def find_level(self):
        return super().find_level() or next((path.name for path in self.root.glob("level.*")), None)


@breaks("LEVEL-4")
class CallsNoLevelDamage(Reader):
    def open_level(self, name):
        need(name, "no level document", DAMAGED)
        super().open_level(name)


@breaks("LEVEL-3")
class ParsesTheLevel(Reader):
    damage = (*Reader.damage, ValueError)

    def open_level(self, name):
        super().open_level(name)
        if name == "level.json":
            json.loads((self.root / name).read_bytes())


@breaks("LEVEL-3")
class NeedsMetadata(Reader):
    def open_level(self, name):
        need(any(self.root.glob("metadata.*")), "no metadata", NOT_AN_ARCHIVE)
        super().open_level(name)


@breaks("LEVEL-3")
class PrefersTheProtectedLevel(Reader):
    level_names = ("level.json.gpg", "level.json", "level.blob.gpg", "level.blob")


@breaks("SAFE-3")
class DropsFilesNamedLikeSidecars(Reader):
    def add_file(self, entry, name):
        if not os.path.basename(name).startswith("._"):
            super().add_file(entry, name)


@breaks("PEEK-1")
class PeeksOnlyAtTheFirstEntry(Peeker):
    def add_file(self, entry, name):
        super().add_file(entry, name if self.entries == 1 else "")


@breaks("PEEK-1")
class PeeksAtTheLevelToo(Peeker):
    metadata_names = (*Peeker.metadata_names, "level.json")
    choose = skipped


@breaks("PEEK-1")
class PeeksAtNoBlob(Peeker):
    metadata_names = ("metadata.json",)


@breaks("PEEK-4")
class CallsAProtectedPeekEmpty(Peeker):
    unpack_message = skipped


@breaks("PEEK-2")
class PeeksWithoutTheCrc(Peeker):
    check_zip_crc = skipped


@breaks("PEEK-3")
class PeeksWithoutTheGzipCrc(Peeker):
    check_gzip_crc = skipped


@breaks("PEEK-2")
class PeeksAtAnySize(Peeker):
    check_entry_size = check_total = skipped


@breaks("PEEK-2")
class PeeksAtCutMetadata(Peeker):
    def tar_content(self, stream, size):
        return stream.up_to(size)

    def tar_padding(self, stream, size):
        stream.read(-size % 512)


@breaks("PEEK-2")
class LoadsWhatAPeekPassesOver(Peeker):
    def pass_over(self, entry):
        self.check_entry_size(len(b"".join(entry.chunks)))


@breaks("PEEK-3")
class PeeksByBaseName(Peeker):
    claim = skipped

    def add_file(self, entry, name):
        super().add_file(entry, os.path.basename(name))


@breaks("PEEK-3")
class PeeksByExactName(Peeker):
    def tidy(self, name):
        return name


@breaks("PEEK-3")
class PeeksAtTheBlobFirst(Peeker):
    metadata_names = Peeker.metadata_names[::-1]


@breaks("PEEK-3")
class RefusesAPeekWithNoMetadata(Peeker):
    def choose(self, found):
        if not found:
            raise Refused("no metadata", NOT_AN_ARCHIVE)
        super().choose(found)


@breaks("ROUND-1")
class TakesOnlyAsciiNames(Reader):
    def check_characters(self, name):
        need(name.isascii(), "not ASCII")


@breaks("READ-1")
class TrimsZerosFromContent(Reader):
    def write(self, entry, path, chunks):
        super().write(entry, path, (chunk.rstrip(b"\0") for chunk in chunks))
