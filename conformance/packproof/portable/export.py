"""Writes each case that sends one input as a plain file, and a manifest that says how to judge a reader."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Final

from packproof_corpus.manifest import golden_files

from ..case import Case, all_cases
from ..errors import UsageError
from ..forges.members import Member, encoded, forged_paths
from ..forges.rope import MIB, sha256
from ..protocol import FORMATS, PUBLISHED_LIMITS
from ..requirements import requirements
from ..runner.trees import lay
from ..site import MARK, Site, Skip
from ..trial import Folder, Trial
from .outcomes import Json, Listings, outcomes

SCHEMA: Final = 1
_COPIED: Final = ("manifest.schema.json", "README.txt")
_GROUPS: Final = ("golden", "ordinary", "hostile")
_LARGEST_INPUT: Final = 16 * MIB
# Whatever is not known to be harmless counts as hostile, so that a new rule's cases start out apart.
_HARMLESS_RULES: Final = ("READ", "LEVEL", "PASS", "KIND", "PEEK-1", "PEEK-3")
_HARMLESS_GAME_MAKER: Final = ("GM-1", "GM-2", "GM-3", "GM-4", "GM-9", "GM-12")


def export(folder: Path, formats: Sequence[str] = (), *, full: bool = False) -> Json:
    """Returns the manifest. `folder` must be new or empty, and is left so if the export fails."""
    is_new = not folder.exists()
    if not is_new and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty; nothing is overwritten, so name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        manifest = _write_cases(folder, formats, full)
        for name in _COPIED:
            shutil.copyfile(Path(__file__).with_name(name), folder / name)
        (folder / "manifest.json").write_bytes(json.dumps(manifest, indent=1).encode() + b"\n")
    except BaseException:
        for name in _GROUPS:
            shutil.rmtree(folder / name, ignore_errors=True)
        for name in (*_COPIED, "manifest.json"):
            (folder / name).unlink(missing_ok=True)
        if is_new:
            folder.rmdir()
        raise
    return manifest


def _write_cases(folder: Path, formats: Sequence[str], full: bool) -> Json:
    site = Site(formats=frozenset(formats or FORMATS), full=full, portable=True)
    listings, cases, left_out = Listings(), [], []
    for case in all_cases().values():
        if {case.format, *case.needs} <= site.formats:
            try:
                cases.append(_write_case(folder, case, site, listings))
            except Skip as skip:
                left_out.append({"id": case.id, "reason": str(skip)})
    return {
        "schema": SCHEMA,
        "packproof": metadata.version("packproof"),
        "requirements": {number: asdict(rule) for number, rule in requirements().items()},
        "cases": cases,
        "left_out": left_out,
        "listings": listings.by_key,
    }


def _write_case(folder: Path, case: Case, site: Site, listings: Listings) -> Json:
    if case.build is None or case.ops[0].endswith((".write", ".export")):
        raise Skip("it judges a writer, or makes its inputs as it runs")
    with forged_paths() as paths:
        trial = case.build(site)
    members = _plain_files(case, trial, site)
    golden = next((golden for golden in golden_files() if golden.id == case.id), None)
    home = f"{'golden' if golden else 'hostile' if _is_hostile(case, trial, paths) else 'ordinary'}/{case.id}"
    try:
        lay(folder / home, members)
    except Skip:
        shutil.rmtree(folder / home)
        raise
    return {
        "id": case.id,
        "why": case.why,
        "requirement": case.requirement.id,
        "level": case.requirement.level,
        "formats": [case.format, *sorted(case.needs)],
        "input": f"{home}/{case.input_name(trial)}",
        "sha256": None if isinstance(trial.input, Folder) else sha256(members[0].data),
        "made_by": golden and {key: getattr(golden, key) for key in ("producer", "version", "command")},
        "passphrase": trial.passphrase,
        "limits": None if trial.limits is None else PUBLISHED_LIMITS | dict(trial.limits),
        "sets_limits": bool(trial.limits),
        "bomb": trial.bomb is not None,
        "expect": {
            op: {"twin": _twin(case, op), **outcomes(trial.expect, op, case.requirement.level, listings)}
            for op in case.ops
        },
    }


def _plain_files(case: Case, trial: Trial, site: Site) -> list[Member]:
    name = case.input_name(trial)
    if trial.input is None or trial.fields or trial.beside:
        raise Skip("its request holds more than one input")
    if trial.after:
        raise Skip("it is about one request after another")
    if not isinstance(trial.input, Folder):
        if len(trial.input) > _LARGEST_INPUT and not site.full:
            raise Skip("its input is larger than 16 MiB; written under --full")
        return [Member(name, trial.input)]
    if any(member.kind not in ("file", "folder") for member in trial.input.members):
        raise Skip("its folder holds a link or a special file")
    top = encoded(f"{name}/")
    inside = [Member(top + encoded(member.name), member.data, member.kind) for member in trial.input.members]
    return [Member(name, kind="folder"), *inside]


def _is_hostile(case: Case, trial: Trial, paths: Sequence[tuple[bytes, bytes]]) -> bool:
    rule = case.requirement.id
    harmless_rule = rule.startswith(_HARMLESS_RULES) or rule in _HARMLESS_GAME_MAKER
    aims = any(target or MARK.encode() in name for name, target in paths)
    return not harmless_rule or aims or trial.bomb is not None or trial.expect.harmless is not None


def _twin(case: Case, op: str) -> str | None:
    probes = (c.id for c in all_cases().values() if c.probe and c.format == case.format and op in c.ops)
    twin = case.twin or next(probes, None)
    return None if twin == case.id else twin
