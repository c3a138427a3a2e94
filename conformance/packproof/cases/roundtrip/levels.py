"""Levels through every mode: our writer with its reader, its writer with ours, and its own pair."""

import io
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Final

from packproof_reference import Limits, MemoryStore, read_level
from packproof_reference.level import modes
from packproof_reference.level.export import export_level

from ...case import Bench, register
from ...forges.levels import Level
from ...forges.members import Member
from ...outputs.listing import Lister
from ...protocol import ARCHIVE_EXTRACT, LEVEL_READ
from ...runner.trees import lay
from ...site import Skip
from ...trial import Expect, Finding, Folder, Trial, opens
from ..export import kit
from ..export.comparison import Broken, compare
from .search import EXAMPLES, Evidence, files_in, require_room, search

_FORMATS: Final = ("folder", "tar.gz", "zip", "zip-aes", "openpgp")


@dataclass(frozen=True)
class _Example:
    level: Level
    mode: kit.Mode
    passphrase: str

    @property
    def secret(self) -> str | None:
        return self.passphrase if self.mode.is_protected else None

    def reading(self, written: Evidence, expect: Expect) -> Trial:
        """`written` holds the output, by its path from the store."""
        name = self.mode.output
        members = [Member(path.removeprefix(name + "/"), data) for path, data in written.items()]
        size = sum(map(len, self.level.files().values()))
        return Trial(written.get(name, Folder(members)), expect, name, self.secret, size=size)


def _output_in(store: Path, example: _Example) -> Evidence:
    return {name: data for name, data in files_in(store).items() if name.split("/")[0] == example.mode.output}


def _difference(level: Level, files: Mapping[str, bytes]) -> Finding | None:
    lister = Lister(Limits(len(files)), b"")
    try:
        compare(level, {name: lister.file(name, io.BytesIO(data)) for name, data in files.items()})
    except Broken as broken:
        return Finding("content", f"after the round trip, {broken.detail}")
    return None


def _ours_to(op: str, bench: Bench, example: _Example, evidence: Evidence) -> Finding | None:
    with tempfile.TemporaryDirectory(prefix="packproof-") as scratch:
        source, store = Path(scratch, "level"), Path(scratch, "store")
        lay(source, example.level.inside())
        mode = modes.Mode.named(example.mode.name)
        export_level(source, store / example.mode.output, mode, passphrase=example.secret)
        written = _output_in(store, example)
    evidence.update(written)
    return bench.test(op, example.mode.formats[0], example.reading(written, opens(example.level.files())))


def _export(bench: Bench, example: _Example, review: Callable[[Path], Finding | None]) -> Finding | None:
    trial = kit.export(bench.site, example.level, example.mode, passphrase=example.passphrase, roots=())

    def review_output(store: Path, reply: Mapping[str, Any]) -> Finding | None:
        output = store / example.mode.output
        if not (output.is_file() or output.is_dir()):
            return Finding("content", "gave Ok, but wrote nothing at the output")
        return review(store)

    return bench.test(
        kit.EXPORT, example.mode.formats[0], replace(trial, expect=Expect(review=review_output))
    )


def _theirs_to_ours(bench: Bench, example: _Example, evidence: Evidence) -> Finding | None:
    def review(store: Path) -> Finding | None:
        evidence.update(_output_in(store, example))
        read = MemoryStore()
        outcome = read_level(store / example.mode.output, read, passphrase=example.secret)
        if not outcome.ok:
            return Finding("content", f"the reference refuses the export: {outcome.message}")
        return _difference(example.level, read.files)

    return _export(bench, example, review)


def _own_pair(bench: Bench, example: _Example, evidence: Evidence) -> Finding | None:
    written: Evidence = {}
    if finding := _export(bench, example, lambda store: written.update(_output_in(store, example))):
        return finding
    evidence.update(written)
    expect = Expect(review=lambda store, _: _difference(example.level, files_in(store)))
    return bench.test(LEVEL_READ, example.mode.formats[0], example.reading(written, expect))


Trip = Callable[[Bench, _Example, Evidence], Finding | None]


def _run(id: str, format: str, trip: Trip, archives_only: bool, bench: Bench) -> Finding | None:
    from hypothesis import strategies as st

    from ... import strategies

    usable = [
        mode
        for mode in kit.MODES
        if mode.formats[0] == format
        and bench.site.formats.issuperset(mode.formats)
        and not (archives_only and mode.layers == ["folder"])
    ]
    if not usable:
        raise Skip(f"no format to put inside {format} is declared")
    require_room(bench.site)

    def test(example: _Example, evidence: Evidence) -> Finding | None:
        evidence.update({f"level/{name}": data for name, data in example.level.files().items()})
        evidence.update({"passphrase.txt": f"{example.secret}\n".encode()} if example.secret else {})
        finding = trip(bench, example, evidence)
        return finding and replace(finding, detail=f"{example.mode.name}: {finding.detail}")

    passphrases = strategies.passphrases() if usable[0].is_protected else st.just("")
    strategy = st.builds(_Example, strategies.levels(), st.sampled_from(usable), passphrases)
    # Each OpenPGP example pays for two slow key derivations.
    return search(bench, id, strategy, test, EXAMPLES // 2 if format == "openpgp" else EXAMPLES)


def _register(name: str, requirement: str, ops: list[str], trip: Trip, why: str) -> None:
    archives_only = ARCHIVE_EXTRACT in ops
    for format in _FORMATS[archives_only:]:
        id = f"roundtrip.{format.replace('.', '-')}.{name}"
        register(
            id,
            requirement,
            why,
            procedure=partial(_run, id, format, trip, archives_only),
            format=format,
            ops=ops,
        )


_register(
    "our-writer",
    "ROUND-1",
    [LEVEL_READ],
    partial(_ours_to, LEVEL_READ),
    "Generated levels, as the reference writes them, meet sizes and names that no fixed case has.",
)
_register(
    "our-writer-extracted",
    "ROUND-1",
    [ARCHIVE_EXTRACT],
    partial(_ours_to, ARCHIVE_EXTRACT),
    "Generated archives, as the reference writes them, meet sizes and names that no fixed case has.",
)
_register(
    "our-reader",
    "ROUND-2",
    [kit.EXPORT],
    _theirs_to_ours,
    "A fault that a writer shares with its own reader shows only when another reads its generated levels.",
)
_register(
    "own-pair",
    "ROUND-2",
    [kit.EXPORT, LEVEL_READ],
    _own_pair,
    "An implementation has to read back whatever level it has exported.",
)
