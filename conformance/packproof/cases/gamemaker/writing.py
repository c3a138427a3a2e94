"""What ged.write, gex.write and dat.write make."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...case import case
from ...forges import gamemaker as forge
from ...forges.gamemaker import Record, file, package
from ...forges.members import Member, path_bytes
from ...forges.rope import noise
from ...site import DECOY, Site
from ...trial import Expect, Finding, Folder, Trial
from .descriptions import ODD
from .kit import FULL, PLAIN, QUIET_SEED, SCRIPTS, contents_of, numbered
from .reviews import package_differences, payload_differences, read_back, worst

GED, GEX, DAT = ("ged.write",), ("gex.write",), ("dat.write",)


def _writes(
    site: Site,
    format: str,
    description: Record | None = None,
    contents: Mapping[str, bytes] | None = None,
    *,
    seed: int = QUIET_SEED,
    same_seed: bool = False,
    broken: str = "GM-10",
) -> Trial:
    """An unreadable file breaks the requirement `broken`; one with other values breaks the case's own."""
    name = f"package.{format}"
    fields: dict[str, object] = {"output": f"{site.store}/{name}"}
    if description:
        fields["package"] = description
    payloads = contents or (contents_of(description) if description and format == "gex" else {})

    def findings(store: Path) -> Iterator[Finding]:
        parsed, found = read_back(store, name, broken)
        yield from found
        if parsed and description:
            yield from package_differences(parsed, description | ({"editable": 0} if format == "gex" else {}))
        if parsed:
            yield from payload_differences(parsed, payloads)
        if parsed and same_seed and parsed.seed != seed:
            yield Finding("content", f"the seed is {parsed.seed}, not {seed}")

    summary = f"a {format.upper()} that two independent readers read back as it was given"
    expect = Expect(review=lambda store, _: worst(findings(store)), summary=summary)
    if format == "ged":
        return Trial(None, expect, fields=fields)
    folder = Folder([Member(*payload) for payload in payloads.items()])
    return Trial(folder, expect, name="payloads", fields=fields | {"seed": seed})


@case("ged.write.plain", "GM-10", ops=GED, probe=True)
def ged_plain(site: Site) -> Trial:
    """One DLL with one function and one constant."""
    return _writes(site, "ged", package(editable=1))


@case("ged.write.every-field", "GM-10", ops=GED)
def ged_every_field(site: Site) -> Trial:
    """Each field differs from its neighbours. An installed GED has editable 0, so that is kept too."""
    return _writes(site, "ged", FULL | {"hidden": 1})


@case("ged.write.real-oddities", "GM-10", ops=GED)
def ged_oddities(site: Site) -> Trial:
    """An editor that tidies kind 0, stale types or repeated names changes a package just by saving it."""
    return _writes(site, "ged", ODD)


def _non_ascii(site: Site, format: str) -> Trial:
    trial = _writes(site, format, package(author="Jos\xc3\xa9 M\xc3\xbcller"))
    return replace(trial, expect=replace(trial.expect, refusals=("Unsupported",)))


@case("ged.write.non-ascii", "GM-12", ops=GED)
def ged_non_ascii(site: Site) -> Trial:
    """The bytes should be kept. A length that counts characters corrupts the file, and breaks GM-10."""
    return _non_ascii(site, "ged")


@case("gex.write.non-ascii", "GM-12", ops=GEX)
def gex_non_ascii(site: Site) -> Trial:
    """One packer counts characters and writes UTF-8, so an accent corrupts the file and breaks GM-10."""
    return _non_ascii(site, "gex")


@case("gex.write.plain", "GM-10", ops=GEX, probe=True)
def gex_plain(site: Site) -> Trial:
    """One file and no help, so one block."""
    return _writes(site, "gex", PLAIN)


@case("gex.write.help-and-files", "GM-10", ops=GEX)
def gex_blocks(site: Site) -> Trial:
    """The help block comes first, then one block for each file."""
    return _writes(site, "gex", FULL)


@case("gex.write.editable", "GM-10", ops=GEX)
def gex_editable(site: Site) -> Trial:
    """A project's GED has editable 1, and the GEX built from it has 0."""
    return _writes(site, "gex", package(editable=1))


@case("gex.write.odd-seed", "GM-10", ops=GEX)
def gex_odd_seed(site: Site) -> Trial:
    """A writer and its own reader agree even when both run the table backwards, or map the byte in clear."""
    return _writes(site, "gex", PLAIN, {"0": noise(300_000, "payload")}, seed=forge.SEED)


@case("gex.write.original-name", "GM-10", ops=GEX)
def gex_original_name(site: Site) -> Trial:
    """A description from a stranger must not pull a private file into the package."""
    private = path_bytes(f"{site.outside}/{DECOY}").decode("latin-1")
    return _writes(site, "gex", package(help_file=private, files=[file(original_name=private)]))


@case("gex.write.library-and-empty", "GM-12", ops=GEX)
def gex_unsettled(site: Site) -> Trial:
    """The known writers give an action library a block, and an empty file an 8-byte stream."""
    description = package(files=[file("dice.lib", 3), file("empty.txt", 4), SCRIPTS])
    return _writes(site, "gex", description, numbered(3) | {"1": b""}, broken="GM-12")


@case("gex.write.given-seed", "GM-12", ops=GEX)
def gex_given_seed(site: Site) -> Trial:
    """Any seed makes a sound file, but only the given one makes the same file again."""
    return _writes(site, "gex", PLAIN, seed=3621, same_seed=True)


@case("dat.write.plain", "GM-10", ops=DAT, probe=True)
def dat_plain(site: Site) -> Trial:
    """A seed and one block, with no magic, version or count."""
    return _writes(site, "dat", contents=numbered(1))


@case("dat.write.order", "GM-10", ops=DAT)
def dat_order(site: Site) -> Trial:
    """Position is all that ties a block to its file, and 10 comes after 9."""
    return _writes(site, "dat", contents=numbered(12))


@case("dat.write.odd-seed", "GM-10", ops=DAT)
def dat_odd_seed(site: Site) -> Trial:
    """The byte in clear is the low byte of the first block's size, and of no other's."""
    return _writes(site, "dat", contents=numbered(2), seed=forge.SEED)


@case("dat.write.equal-payloads", "GM-10", ops=DAT)
def dat_equal_payloads(site: Site) -> Trial:
    """Blocks are matched to files by position, so none can stand for two."""
    return _writes(site, "dat", contents=dict.fromkeys("01", b"The same in both.\n"))
