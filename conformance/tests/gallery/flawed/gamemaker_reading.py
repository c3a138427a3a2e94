"""Botched reading of GED, GEX and DAT files."""

import zlib

from ..sound.gamemaker import Reading, swapped
from ..sound.streams import MIB, inflate, need, until_refused
from . import breaks, skipped


@breaks("GM-1")
class SwapsInitAndFinal(Reading):
    def on_file(self, file):
        file["init"], file["final"] = file["final"], file["init"]


@breaks("GM-1")
class ForgetsThePackagesHiddenFlag(Reading):
    def on_package(self, package):
        package["hidden"] = 0


@breaks("GM-1")
class SortsWhatAPackageUses(Reading):
    def on_package(self, package):
        package["uses"].sort()


@breaks("GM-12")
class ReportsSixteenTypes(Reading):
    def on_function(self, function):
        function["argument_types"][16] = 2


@breaks("GM-2")
class RefusesKindZero(Reading):
    def on_file(self, file):
        need(file["kind"], "an unknown kind")


@breaks("GM-2")
class RefusesAnyNumberOfArguments(Reading):
    def on_function(self, function):
        need(function["argc"] >= 0, "a negative count")


@breaks("GM-2")
class KeysFunctionsByName(Reading):
    def on_file(self, file):
        file["functions"] = list({function["name"]: function for function in file["functions"]}.values())


@breaks("GM-2")
class FillsInExternalNames(Reading):
    def on_function(self, function):
        function["external_name"] = function["external_name"] or function["name"]


@breaks("GM-1")
class TrimsStrings(Reading):
    def decode(self, data):
        return super().decode(data).strip(" ")


@breaks("GM-3")
class DeciphersWithTheEncipheringTable(Reading):
    def inverse(self, seed):
        return self.table(seed)


@breaks("GM-3")
class DeciphersTheClearByte(Reading):
    def mapped(self, data, table):
        return data.translate(table)


@breaks("GM-3")
class DeciphersTheClearByteOfADat(Reading):
    def mapped(self, data, table):
        return data.translate(table) if self.input.suffix == ".dat" else super().mapped(data, table)


@breaks("GM-3")
class SwapsOnceTooFew(Reading):
    def table(self, seed):
        return swapped(seed % 250 + 6, seed // 250, 9999)


@breaks("GM-3")
class RefusesTheIdentitySeed(Reading):
    def table(self, seed):
        need(seed >= 3328, "a bad seed")
        return super().table(seed)


@breaks("GM-4")
class TakesTheHelpBlockLast(Reading):
    def block_names(self, package):
        return sorted(super().block_names(package), key="help".__eq__)


@breaks("GM-4")
class ExpectsTheDefaultZlibLevel(Reading):
    def block_bytes(self, stream, size):
        need((data := stream.exact(size)).startswith(b"\x78\x9c"), "no zlib stream")
        return [data]


@breaks("GM-4")
class HasAMegabyteForEachBlock(Reading):
    def check_entry_size(self, size):
        need(size <= min(MIB, self.max_entry), "too large")


@breaks("GM-5")
class IgnoresTheMagic(Reading):
    check_magic = skipped


@breaks("GM-5")
class AcceptsUnfinishedStreams(Reading):
    def inflated(self, body):
        return until_refused(super().inflated(body))


@breaks("GM-5")
class ChecksNoAdler32(Reading):
    def inflated(self, body):
        body.exact(2)
        yield from inflate(body)
        body.exact(4)


@breaks("GM-5")
class StopsWhenTheBlocksRunOut(Reading):
    def block(self, stream, name):
        if stream.peek():
            super().block(stream, name)


@breaks("GM-5")
class ReadsZerosPastTheEnd(Reading):
    def int(self, stream):
        return int.from_bytes(stream.read(4), "little", signed=True)


@breaks("GM-6")
class AllocatesEachString(Reading):
    def length(self, stream, what):
        number = super().length(stream, what)
        self.buffer = b"\1" * number if what == "length" else b""
        return number


@breaks("GM-6")
class AllocatesEachList(Reading):
    def length(self, stream, what):
        number = super().length(stream, what)
        self.slots = [None] * min(number, 256 * MIB) if what == "count" else []
        return number


@breaks("GM-6")
class ReadsWhatThereIsOfABlock(Reading):
    def block_bytes(self, stream, size):
        return [stream.read(size)]


@breaks("GM-6")
class ReadsTheRestForANegativeSize(Reading):
    def block(self, stream, name):
        self.stream = stream
        super().block(stream, name)

    def length(self, stream, what):
        return self.int(stream) if what == "size" else super().length(stream, what)

    def block_bytes(self, stream, size):
        return [b"".join(stream)] if size < 0 else super().block_bytes(stream, size)


@breaks("GM-7")
class InflatesABlockWhole(Reading):
    def inflated(self, body):
        return [b"".join(super().inflated(body))]


@breaks("GM-7")
class CountsNoHelpBlock(Reading):
    def count(self, entry):
        if entry.name != "help":
            super().count(entry)


@breaks("GM-7")
class HasNoTotalForADat(Reading):
    def check_total(self, total):
        need(total <= self.max_total or self.input.suffix == ".dat", "too much")


@breaks("GM-11")
class IgnoresBytesAfterTheEnd(Reading):
    check_end = skipped


@breaks("GM-11")
class IgnoresBytesAfterAStream(Reading):
    check_block_end = skipped


@breaks("GM-11")
class ChecksOnlyTheOuterVersions(Reading):
    def check_version(self, version, known, record):
        need(version == known or record in ("function", "constant"), "another version")


@breaks("GM-11")
class TakesANegativeCountForZero(Reading):
    def length(self, stream, what):
        return max(0, self.int(stream)) if what == "count" else super().length(stream, what)


@breaks("GM-11")
class LeavesEarlierBlocks(Reading):
    clean_up = skipped


@breaks("GM-12")
class DecodesStringsAsUtf8(Reading):
    def decode(self, data):
        return data.decode(errors="replace")


@breaks("GM-12")
class EndsStringsAtANul(Reading):
    def decode(self, data):
        return super().decode(data).partition("\0")[0]


@breaks("GM-12")
class KeepsSixteenBitsOfTheSeed(Reading):
    def table(self, seed):
        return super().table(seed % 65536)


@breaks("GM-12")
class ExpectsNoBlockForAnActionLibrary(Reading):
    def block_names(self, package):
        return [
            n for n in super().block_names(package) if n == "help" or package["files"][int(n)]["kind"] != 3
        ]


@breaks("GM-5")
class LetsABlocksZlibErrorEscape(Reading):
    damage = tuple(error for error in Reading.damage if error is not zlib.error)


@breaks("ROUND-3")
class TrimsConstants(Reading):
    def on_constant(self, constant):
        constant["value"] = constant["value"].strip()


@breaks("GM-12")
class TidiesStaleTypes(Reading):
    def on_function(self, function):
        used = max(0, function["argc"])
        function["argument_types"][used:] = [2] * (17 - used)


@breaks("GM-3")
class CachesTablesByRemainder(Reading):
    tables = {}  # noqa: RUF012

    def table(self, seed):
        return self.tables.setdefault(seed % 250, super().table(seed))
