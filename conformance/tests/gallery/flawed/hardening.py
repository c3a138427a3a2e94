"""Leftovers, collisions, files with two readings, harmless damage and malformed names."""

import os
import shutil
import tempfile
import unicodedata
from pathlib import Path

from ..sound.reader import Extractor, Reader
from ..sound.streams import NOT_AN_ARCHIVE, drain, need
from . import breaks, skipped


class Leaving(Reader):
    def clean_up(self, error):
        if not self.leaves(error):
            super().clean_up(error)


@breaks("HARD-1")
class LeavesFilesAfterABadCrc(Leaving):
    def leaves(self, error):
        return "CRC" in str(error)


@breaks("HARD-1")
class LeavesFilesAfterABadHmac(Leaving):
    def leaves(self, error):
        return "HMAC" in str(error)


@breaks("HARD-1")
class LeavesFilesPastALimit(Leaving):
    def leaves(self, error):
        return "too " in str(error)


@breaks("HARD-1")
class LeavesFilesWhenThereIsNoLevel(Leaving):
    def leaves(self, error):
        return getattr(error, "result", None) == NOT_AN_ARCHIVE


@breaks("HARD-1")
class LeavesMediaAfterAWrongPassphrase(Leaving):
    def leaves(self, error):
        return self.input.is_dir()


@breaks("HARD-1")
class LeavesFolders(Extractor):
    def clean_up(self, error):
        for path in filter(Path.is_file, list(self.root.rglob("*"))):
            path.unlink()


@breaks("HARD-1")
class LeavesItsStagingFolder(Extractor):
    clean_up = skipped

    def working_folder(self):
        return Path(tempfile.mkdtemp())

    def commit(self):
        shutil.copytree(self.root, self.store, dirs_exist_ok=True)
        shutil.rmtree(self.root)


@breaks("HARD-2")
class LetsTheLastDuplicateWin(Reader):
    def claim(self, name, kind):
        if self.seen.get(self.folded(name)) != (name, kind):
            super().claim(name, kind)


class _OnAFoldingDisk(Reader):
    """Writes a file over an earlier one whose name the disks of macOS take for the same."""

    def write(self, entry, path, chunks):
        folder, name = os.path.split(path)
        present = os.listdir(folder) if os.path.isdir(folder) else []
        same = (other for other in present if Reader.folded(self, other) == Reader.folded(self, name))
        super().write(entry, os.path.join(folder, next(same, name)), chunks)


@breaks("HARD-2")
class ComparesNamesWithCase(_OnAFoldingDisk):
    def folded(self, name):
        return unicodedata.normalize("NFC", name)


@breaks("HARD-2")
class ComparesNamesUnnormalised(_OnAFoldingDisk):
    def folded(self, name):
        return name.casefold()


@breaks("HARD-2")
class LowersInPlaceOfFolding(_OnAFoldingDisk):
    def folded(self, name):
        return unicodedata.normalize("NFC", name).lower()


@breaks("HARD-2")
class ComparesNamesBeforeTidying(Reader):
    def add_file(self, entry, name):
        self.spelling = entry.name
        super().add_file(entry, name)

    def claim(self, name, kind):
        super().claim(self.spelling if kind == "file" else name, kind)


@breaks("HARD-3")
class IgnoresLocalNames(Reader):
    compare_names = skipped


@breaks("HARD-3")
class IgnoresLocalMethods(Reader):
    compare_methods = skipped


@breaks("HARD-3")
class IgnoresLocalSizes(Reader):
    compare_sizes = skipped


@breaks("HARD-3")
class IgnoresUnlistedEntries(Reader):
    check_gap = check_prefix = skipped


@breaks("HARD-3")
class IgnoresEntriesAfterTheEnd(Reader):
    def tar_end(self, stream):
        drain(stream.up_to(1 << 24))


@breaks("HARD-3")
class LetsTheLastLongNameWin(Reader):
    check_repeat = skipped


@breaks("HARD-3")
class IgnoresASecondLiteral(Reader):
    check_after_literal = skipped


@breaks("HARD-4")
class IgnoresTheGzipLength(Extractor):
    check_gzip_size = skipped


@breaks("HARD-4")
class IgnoresDataAfterTheGzip(Extractor):
    check_after_gzip = skipped


@breaks("HARD-4")
class IgnoresDataAfterTheZip(Extractor):
    check_after_zip = skipped


@breaks("HARD-4")
class IgnoresDataAfterTheMessage(Extractor):
    check_after_message = skipped


@breaks("HARD-4")
class IgnoresTheZipSize(Extractor):
    check_zip_size = skipped


@breaks("DATA-2")
class ChecksNoAe1Crc(Extractor):
    def has_crc(self, record):
        return record.method != 99


@breaks("HARD-7")
class KeepsControlCharacters(Reader):
    def check_characters(self, name):
        need("\0" not in name, "a NUL")


@breaks("HARD-7")
class KeepsDelete(Reader):
    def check_characters(self, name):
        super().check_characters(name.replace("\x7f", ""))


@breaks("HARD-7")
class CutsNamesAtANul(Reader):
    def with_slashes(self, name):
        return super().with_slashes(name.partition("\0")[0])


@breaks("HARD-7")
class CollapsesSlashes(Reader):
    def check_empty_parts(self, name):
        need(".//" not in name, "an absolute name")


@breaks("HARD-7")
class ResolvesInnerDots(Reader):
    def with_slashes(self, name):
        name = super().with_slashes(name)
        return os.path.normpath(name) if "/../" in name else name
