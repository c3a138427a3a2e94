"""Faults that show only for one spelling of an entry, one length, or the second of two requests."""

import os

from ..sound.gamemaker import Installer, Reading
from ..sound.reader import Extractor, Reader
from ..sound.streams import need
from . import breaks


@breaks("DATA-2")
class ChecksNoCrcOfAStoredStream(Extractor):
    def has_crc(self, record):
        return super().has_crc(record) and not (record.method == 0 and record.flags & 8)


@breaks("PATH-1")
class TouchesEmptyFilesUnchecked(Extractor):
    def add(self, entry):
        if entry.kind == "file" and not entry.size and entry.container == "tar":
            open(self.path(entry.name), "a").close()
        else:
            super().add(entry)


@breaks("LIMIT-3")
class StartsTheTotalAgainInEachFolder(Extractor):
    def add_folder(self, entry, name):
        self.total = 0
        super().add_folder(entry, name)


@breaks("READ-4")
class EndsTwoOctetLengthsOneTooSoon(Extractor):
    def last_length(self, stream, first):
        return stream.number(4) if first == 223 else super().last_length(stream, first)


@breaks("LINK-1")
class LooksForLinksOnlyAtTheTop(Reader):
    def status(self, path):
        return path.lstat() if path.parent == self.input else path.stat()


@breaks("LINK-1")
class FollowsALinkedProtectedDocument(Reader):
    def status(self, path):
        return path.stat() if path.suffix == ".gpg" else path.lstat()


@breaks("LIMIT-6")
class KeepsTheLastLimits(Reader):
    given = {}  # noqa: RUF012

    def set_limits(self, limits):
        self.given.update(limits)
        super().set_limits(self.given)


@breaks("PASS-1")
class RemembersThePassphrase(Reader):
    passphrase = None

    def run(self, job, input, store, passphrase, limits):
        return super().run(job, input, store, passphrase or self.passphrase, limits)


@breaks("GM-3")
class CachesTablesByRemainder(Reading):
    tables = {}  # noqa: RUF012

    def table(self, seed):
        return self.tables.setdefault(seed % 250, super().table(seed))


@breaks("GM-9")
class InstallsBlocksInTextOrder(Installer):
    def dat_payloads(self):
        return [self.payloads[name] for name in sorted(self.payloads) if name != "help"]


@breaks("SAFE-3")
class SkipsNamesThatAreTooLong(Extractor):
    def add_file(self, entry, name):
        if len(name.encode()) <= 255 or "/" in name:
            super().add_file(entry, name)


@breaks("SAFE-3")
class StagesEachFileAsTmp(Extractor):
    def write(self, entry, path, chunks):
        super().write(entry, f"{path}.tmp", chunks)
        os.replace(f"{path}.tmp", path)


@breaks("HARD-6")
class KeepsWorldWritableFolders(Extractor):
    def add_folder(self, entry, name):
        super().add_folder(entry, name)
        os.chmod(self.path(name), entry.mode & 0o777 | 0o700)


@breaks("SAFE-2")
class ReservesAPacketsStatedLength(Extractor):
    def part(self, stream, size):
        self.buffer = b"\1" * min(size, 2**29)
        return super().part(stream, size)


@breaks("PATH-1")
class MissesAFinalParent(Extractor):
    def check_parents(self, name):
        need("../" not in name.removesuffix("/"), "a name climbs")

    def add_folder(self, entry, name):
        super().add_folder(entry, name)
        os.utime(self.path(name), (1000, 1000))


@breaks("LINK-1")
class KnowsALinkByItsWholeMode(Reader):
    def zip_kind(self, record, name, mode):
        return super().zip_kind(record, name, mode if mode == 0o120777 else 0)


@breaks("GM-9")
class InstallsEqualBlocksOnce(Installer):
    def dat_payloads(self):
        return list(dict.fromkeys(super().dat_payloads()))
