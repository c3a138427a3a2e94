"""Rules that are easily kept for most fields and blocks, and forgotten for the last or the odd one."""

from ...case import case
from ...forges import gamemaker as forge
from ...forges.gamemaker import constant, file, function, package
from ...site import Site
from ...trial import Trial
from .blocks import in_both
from .installing import _installs
from .kit import INSTALL, REFUSED, UNPACKERS, holding, in_ged_and_gex, numbered, reads_ged, with_functions


@in_ged_and_gex("read.list-order", "GM-1")
def list_order(site: Site) -> Trial:
    """Every list is in descending order, so one that passes through a sorted set comes back reversed."""
    functions, constants = [function("b"), function("a")], [constant("B"), constant("A")]
    files = [file("b.dll", functions=functions, constants=constants), file("a.dll")]
    return reads_ged(package(uses=["Zeta", "Alpha"], files=files))


@in_ged_and_gex("read.last-type-slot", "GM-1")
def last_type_slot(site: Site) -> Trial:
    """No argument uses the seventeenth slot, so a reader may skip it and report the usual 2."""
    return reads_ged(with_functions(function(types=[2] * 16 + [1], argc=1)))


@in_ged_and_gex("read.outer-spaces", "GM-1")
def outer_spaces(site: Site) -> Trial:
    """Strings have lengths and no padding, so a space at either end was typed and is part of the text."""
    texts = {key: f" {key} " for key in ("version", "author", "date", "license", "description")}
    functions, constants = [function(help_line=" dice_roll(sides) ")], [constant(value=" 1 ")]
    return reads_ged(
        package(**texts, uses=[" Core "], files=[file(functions=functions, constants=constants)])
    )


@in_ged_and_gex("read.mixed-case", "GM-1")
def mixed_case(site: Site) -> Trial:
    """Names and paths keep their case and their backslashes, and one name may be listed twice."""
    files = [file("Dice.DLL", original_name="Source\\Dice.DLL", constants=[constant("Max"), constant("MAX")])]
    return reads_ged(package(folder="Temp417", uses=["Core", "core", "Core"], files=files))


def _last_size(format: str, size: int | None) -> Trial:
    streams = forge.compressed(numbered(2))
    wrong = len(streams["1"]) + 1 if size is None else size
    return Trial(bytes(holding(format, streams).changed("block 1.size", wrong)), REFUSED)


@in_both("size.last-block-overruns", "GM-6")
def last_block_overruns(site: Site, format: str) -> Trial:
    """A short read of the last block still holds a whole stream, so only the size shows the damage."""
    return _last_size(format, None)


@in_both("size.last-block-negative", "GM-6")
def last_block_negative(site: Site, format: str) -> Trial:
    """To many libraries a size of -1 means the rest, which for the last block happens to work."""
    return _last_size(format, -1)


@case("gex.limit.help-is-an-entry", "GM-7", ops=UNPACKERS, twin="gex.limit.entries-at")
def help_is_an_entry(site: Site) -> Trial:
    """The list of files is within the limit, and the help block makes one more."""
    limit = site.limit("entries", 12)
    streams = forge.compressed(forge.payloads(["help"]) | numbered(limit))
    return Trial(bytes(holding("gex", streams)), REFUSED, limits={"entries": limit}, size=4096 * limit)


@case("gex.install.help-extension", "GM-12", ops=INSTALL)
def help_extension(site: Site) -> Trial:
    """Help is opened by its extension, so plain text that is installed as .chm does not open."""
    return _installs(package(help_file="manual.txt"), help_name="Dice.txt")
