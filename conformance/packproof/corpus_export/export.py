"""Writes each case that sends one input as a plain file, and a manifest that says how to judge a reader."""

import json
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Final

from packproof.cases.catalogue import all_cases
from packproof.errors import UsageError
from packproof.forges.folder import lay
from packproof.model.case import Case, control_of, probes
from packproof.model.content import MIB, sha256
from packproof.model.context import Context
from packproof.model.decoys import MARK
from packproof.model.formats import FORMATS
from packproof.model.members import Member, encoded
from packproof.model.outcomes import Outcome, right
from packproof.model.protocol import PUBLISHED_LIMITS
from packproof.model.requirements import requirements
from packproof.model.results import Skip
from packproof.model.trial import Folder, Trial
from packproof_corpus.manifest import golden_files

Json = dict[str, Any]

SCHEMA: Final = 1
_REQUIREMENT_KEYS: Final = ("id", "level", "basis", "scope", "title", "text")
_COPIED: Final = ("manifest.schema.json", "README.txt")
_GROUPS: Final = ("golden", "ordinary", "hostile")
_LARGEST_INPUT: Final = 16 * MIB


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
    context = Context(formats=frozenset(formats or FORMATS), full=full, portable=True)
    listings: Json = {}
    cases, left_out = [], []
    for case in all_cases().values():
        if {case.format, *case.needs} <= context.formats:
            try:
                cases.append(_write_case(folder, case, context, listings))
            except Skip as skip:
                left_out.append({"id": case.id, "reason": str(skip)})
    return {
        "schema": SCHEMA,
        "packproof": metadata.version("packproof"),
        "requirements": {
            number: {key: getattr(rule, key) for key in _REQUIREMENT_KEYS}
            for number, rule in requirements().items()
        },
        "cases": cases,
        "left_out": left_out,
        "listings": listings,
    }


def _write_case(folder: Path, case: Case, context: Context, listings: Json) -> Json:
    if case.build is None or case.ops[0].endswith((".write", ".export")):
        raise Skip("not-applicable", "it judges a writer, or makes its inputs as it runs")
    trial = case.trial(context)
    members = _plain_files(case, trial, context)
    golden = next((golden for golden in golden_files() if golden.id == case.id), None)
    home = f"{'golden' if golden else 'hostile' if _is_hostile(case, trial) else 'ordinary'}/{case.id}"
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
        "expect": {op: _expected(case, op, trial.expect.outcomes(op), listings) for op in case.ops},
    }


def _plain_files(case: Case, trial: Trial, context: Context) -> list[Member]:
    name = case.input_name(trial)
    if trial.input is None or trial.fields or trial.beside:
        raise Skip("not-applicable", "its request holds more than one input")
    if trial.after:
        raise Skip("not-applicable", "it is about one request after another")
    if not isinstance(trial.input, Folder):
        if len(trial.input) > _LARGEST_INPUT and not context.full:
            raise Skip("needs-full", "its input is larger than 16 MiB; written under --full")
        return [Member(name, trial.input)]
    if any(member.kind not in ("file", "folder") for member in trial.input.members):
        raise Skip("not-applicable", "its folder holds a link or a special file")
    top = encoded(f"{name}/")
    inside = [Member(top + encoded(member.name), member.data, member.kind) for member in trial.input.members]
    return [Member(name, kind="folder"), *inside]


def _is_hostile(case: Case, trial: Trial) -> bool:
    aims = any(target or MARK.encode() in name for name, target in trial.paths)
    return (
        not case.requirement.harmless or aims or trial.bomb is not None or trial.expect.harmless is not None
    )


def _expected(case: Case, op: str, outcomes: Sequence[Outcome], listings: Json) -> Json:
    control = control_of(case, op, all_cases(), probes(all_cases().values()))
    tolerated = [
        outcome
        for outcome in outcomes
        if outcome.breaks is not None
        and requirements()[outcome.breaks or case.requirement.id].level == "SHOULD"
    ]
    return {
        "twin": control and control.id,
        "right": [_as_json(outcome, listings) for outcome in right(outcomes)],
        "tolerated": [_as_json(outcome, listings) for outcome in tolerated],
    }


def _as_json(outcome: Outcome, listings: Json) -> Json:
    """Most cases expect the same few files, so each set is written once, under a key made from it."""
    key = None
    if outcome.match in ("exact", "at-least", "contents"):
        files = sorted(outcome.files.items())
        listing = [{"name": name, "size": len(data), "sha256": sha256(data)} for name, data in files]
        listings[key := sha256(json.dumps(listing).encode())[:16]] = listing
    optional = {
        "files": key,
        "description": outcome.description,
        "reply": outcome.reply,
        "breaks": outcome.breaks,
    }
    return {"result": outcome.result, "match": outcome.match} | {k: v for k, v in optional.items() if v}
