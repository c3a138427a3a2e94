"""What the Game Maker cases share: packages, the files made of them, and common expectations."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final, cast

from ...case import Build, register
from ...forges import gamemaker as forge
from ...forges.gamemaker import Layout, Record, constant, file, function, package
from ...protocol import DAMAGED, GEX_EXTRACT, NOT_AN_ARCHIVE, UNSUPPORTED
from ...site import Site
from ...trial import Expect, Files, Finding, Trial

GED_READ: Final = ("ged.read",)
GEX_READ: Final = ("gex.read",)
DAT_READ: Final = ("dat.read",)
INSTALL: Final = ("gex.install",)
UNPACKERS: Final = ("gex.read", GEX_EXTRACT)
GEX_OPENERS: Final = (*UNPACKERS, *INSTALL)
READERS: Final = {"gex": UNPACKERS, "dat": DAT_READ}

ANY_REFUSAL: Final = (DAMAGED, NOT_AN_ARCHIVE, UNSUPPORTED)
REFUSED: Final = Expect(refusals=ANY_REFUSAL)

QUIET_SEED: Final = 3498
"""In the Extension Maker's range, with a table that changes nothing. A fault in the cipher then shows in
the cases about the cipher, and not in all the others."""

PLAIN: Final = package()
SCRIPTS: Final = file("dice.gml", 2, functions=[function("dice_sum", (2, 2), convention=2)])
PAIR: Final = package(files=[*PLAIN["files"], SCRIPTS])
FULL: Final = package(
    help_file="manual.txt",
    uses=["Core", "Random Numbers"],
    files=[
        file(
            "dice.dll",
            original_name="dice32.dll",
            init="dice_open",
            final="dice_close",
            functions=[
                function("dice_open", (), hidden=1),
                function("dice_close", (), convention=11),
                function("dice_name", (1, 2, 1), result_type=1),
            ],
            constants=[constant(), constant("DICE_MASK", value="$ff", hidden=1)],
        ),
        file("faces.bin", 4),
        SCRIPTS | {"constants": [constant("DICE_LAST", value="20")]},
    ],
)
"""Every field in use, and no two neighbours alike."""


def _keeps_something(store: Path, reply: Mapping[str, Any]) -> Finding | None:
    return None if os.listdir(store) else Finding("content", "gave Ok, but the store is empty")


ACCEPTED: Final = Expect(review=_keeps_something, summary="files inside the store, under any names")
"""For a case that goes to readers and installers alike, whose stores differ."""
TWINS: Final = {"ged": None, "gex": "gex.block.two-files", "dat": "dat.block.several"}


class _AtLeast(dict[str, Any]):
    """Equal to a reply's object that has these keys and values, since further keys are ignored."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dict) and all(key in other and self[key] == other[key] for key in self)

    def __ne__(self, other: object) -> bool:
        return not self == other


def at_least(value: Any) -> Any:
    if isinstance(value, dict):
        return _AtLeast({key: at_least(member) for key, member in value.items()})
    return [at_least(item) for item in value] if isinstance(value, list) else value


def contents_of(description: Record) -> dict[str, bytes]:
    return forge.payloads(forge.block_names(description))


def numbered(count: int) -> dict[str, bytes]:
    return forge.payloads(map(str, range(count)))


def gex_of(description: Record, seed: int = QUIET_SEED) -> Layout:
    return forge.gex(description, forge.compressed(contents_of(description)), seed)


def holding(format: str, streams: Mapping[str, bytes], seed: int = QUIET_SEED) -> Layout:
    """A GEX or a DAT around these zlib streams."""
    if format == "dat":
        return forge.dat(streams, seed)
    files = [file(f"part{name}.bin", 4) for name in streams if name != "help"]
    return forge.gex(package(help_file="manual.txt" * ("help" in streams), files=files), streams, seed)


def finds(format: str, contents: Files, **changes: Any) -> Expect:
    """An extractor names a GEX's payloads as it likes, so their names are left to the cases on gex.read."""
    return Expect([contents], any_names=format == "gex", **changes)


def describes(*packages: Record) -> Expect:
    return Expect([{}], reply={"package": [at_least(each) for each in packages]})


def reads_ged(description: Record, **changes: Any) -> Trial:
    return Trial(bytes(forge.ged(description)), replace(describes(description), **changes))


def in_ged_and_gex(name: str, requirement: str) -> Callable[[Build], Build]:
    """Makes a GED case, and one with the same description inside a GEX, for readers of that alone."""

    def inside_gex(build: Build, site: Site) -> Trial:
        expect = build(site).expect
        description = cast(Record, expect.reply["package"][0])
        return Trial(bytes(gex_of(description)), replace(expect, readings=[contents_of(description)]))

    def decorate(build: Build) -> Build:
        register(f"ged.{name}", requirement, build.__doc__, build=build, ops=GED_READ)
        wrapped = partial(inside_gex, build)
        register(
            f"gex.description.{name}", requirement, build.__doc__, build=wrapped, ops=GEX_READ, repeat=True
        )
        return build

    return decorate


def reads_gex(description: Record, seed: int = QUIET_SEED) -> Trial:
    """For gex.read alone: the reply and the names are checked too."""
    reply = {"package": [at_least(description)], "seed": [seed]}
    return Trial(bytes(gex_of(description, seed)), Expect([contents_of(description)], reply=reply))


def unpacks(description: Record) -> Trial:
    return Trial(bytes(gex_of(description)), finds("gex", contents_of(description)))


def with_functions(*functions: Record, kind: int = 1) -> Record:
    return package(files=[file("dice.dll" if kind == 1 else "dice.gml", kind, functions=list(functions))])
