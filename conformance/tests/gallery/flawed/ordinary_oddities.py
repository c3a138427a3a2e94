"""Readers that refuse or misread what real tools write, each as a public bug report describes it."""

from ..sound.exporter import Exporter
from ..sound.reader import Extractor
from ..sound.streams import need
from . import breaks


@breaks("READ-5")
class TakesTheRootEntryForAnAbsolutePath(Extractor):
    def is_ignorable(self, entry):
        return entry.kind == "file" and super().is_ignorable(entry)


@breaks("READ-8")
class RefusesAFolderIcon(Extractor):
    def is_ignorable(self, entry):
        return entry.kind == "folder" and super().is_ignorable(entry)


@breaks("READ-5")
class TestsTheSymlinkBitsWithoutAMask(Extractor):
    def zip_kind(self, record, name, mode):
        return "symlink" if mode & 0o120000 == 0o120000 else super().zip_kind(record, name, mode)


@breaks("READ-5")
class ComparesSeparatorsInBothHeaders(Extractor):
    def compare_names(self, local, record):
        need(local.name == record.name, "the headers' names differ")


@breaks("READ-5")
class ComparesEveryFlag(Extractor):
    def compare_methods(self, local, record):
        need(local.flags == record.flags, "the headers' flags differ")
        super().compare_methods(local, record)


@breaks("READ-5")
class InsistsOnAFlaggedDescriptor(Extractor):
    def check_gap(self, record, gap):
        need(gap or not record.local.flags & 8, "no descriptor")
        super().check_gap(record, gap)


@breaks("READ-5")
class RefusesAPageAfterTheZip(Extractor):
    def check_after_zip(self, rest, comment):
        need(len(rest) >= comment and not rest[comment:].strip(b"\0"), "the zip does not end at its end")


@breaks("READ-7")
class ExpectsSevenBytesOfAesExtra(Extractor):
    def compare_methods(self, local, record):
        need(len(record.extras.get(0x9901, bytes(7))) == 7, "a bad AES field")
        super().compare_methods(local, record)


@breaks("EXPORT-8")
class MatchesShareOnlyInLowerCase(Exporter):
    def is_shared(self, fields):
        return fields.get("share", True) is True
