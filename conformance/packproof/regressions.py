"""The fuzzer's findings as cases. It judges its own inputs by the same trials, so a replay agrees with it."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Final

from packproof_corpus.finding import OK, REFUSAL, Expected, FindingError, SavedFinding, load_all

from .case import Case, all_cases
from .cases.gamemaker.kit import at_least
from .cases.gamemaker.reviews import plain_files
from .cases.gamemaker.writing import _writes
from .drivers.sandbox import bubblewrap
from .errors import UsageError
from .protocol import (
    ARCHIVE_EXTRACT,
    FORMATS,
    GEX_EXTRACT,
    LEVEL_READ,
    OPERATIONS,
    PUBLISHED_LIMITS,
    REFUSALS,
)
from .requirements import requirements
from .settings import IMPLEMENTATIONS, Settings
from .site import Site, Skip
from .text import shortened
from .trial import Bomb, Expect, Finding, Trial

_LIMITED: Final = {
    **dict.fromkeys((LEVEL_READ, ARCHIVE_EXTRACT), ("LIMIT-1", "LIMIT-2", "LIMIT-3")),
    **dict.fromkeys(("gex.read", "dat.read"), ("GM-7",) * 3),
}


def is_third_party(settings: Settings) -> bool:
    return any(getattr(settings, name) is not None for name in IMPLEMENTATIONS)


def guarded(settings: Settings) -> Settings:
    """A mutated name can point anywhere, so a third party meets one only in the sandbox."""
    if settings.disposable or not is_third_party(settings):
        return settings
    try:
        bubblewrap(settings.allow_write)
    except UsageError as error:
        raise UsageError(
            f"{error}\nFuzz inputs can make an unpacker overwrite any file. "
            "On a machine that you can throw away, --disposable does without the sandbox."
        ) from None
    return replace(settings, sandbox=True)


def cases_for(settings: Settings) -> dict[str, Case]:
    """The suite's cases, and then one for each finding under `settings.regressions`."""
    if settings.regressions is None:
        return all_cases()
    if not os.path.isdir(settings.regressions):
        raise UsageError(f"{settings.regressions} is not a folder of findings")
    try:
        found = load_all(Path(settings.regressions))
    except FindingError as error:
        raise UsageError(str(error)) from None
    cases: dict[str, Case] = {}
    for name, saved in found.items():
        if case_id(name) in cases:
            raise UsageError(f"the finding {name} would be {case_id(name)}, as another finding is; rename it")
        cases[case_id(name)] = _case(name, saved)
    return all_cases() | cases


def case_id(folder_name: str) -> str:
    return "regression." + re.sub(r"[^\w-]", "-", folder_name)


def _case(name: str, saved: SavedFinding) -> Case:
    for value, known in (
        (saved.requirement, requirements()),
        (saved.expected.requirement, requirements()),
        (saved.format, FORMATS),
        (saved.op, (*OPERATIONS, GEX_EXTRACT, "")),
        *((limit, PUBLISHED_LIMITS) for limit in saved.limits),
    ):
        if value not in known:
            raise UsageError(
                f"the finding {name} names {shortened(value)!r}, which this version does not know"
            )
    why = f"The fuzzer found that {saved.implementation} broke {saved.requirement} on this input."
    build = partial(trial_for, saved)
    return Case(
        case_id(name), requirements()[saved.requirement], why, saved.format, (saved.op or LEVEL_READ,), build
    )


def trial_for(saved: SavedFinding, site: Site) -> Trial:
    expected = saved.expected
    if not saved.op:
        raise Skip(f"only its harness shows this finding: {saved.replay}")
    if saved.op.endswith(".write"):
        request = expected.reply
        return _writes(
            site, saved.format, request.get("package"), expected.files, seed=request.get("seed", 0)
        )
    limits = site.in_force(saved.limits)
    if expected.result == OK:
        reply = {key: [at_least(value)] for key, value in expected.reply.items()}
        expect = Expect([expected.files], any_names=saved.op == GEX_EXTRACT, reply=reply)
    elif expected.result == REFUSAL:
        expect = Expect(refusals=REFUSALS)
    else:
        review = partial(_review, saved, limits)
        expect = Expect(refusals=REFUSALS, review=review, summary="whole files, within the limits")
    return Trial(
        saved.data,
        expect,
        saved.input_name,
        saved.passphrase,
        saved.limits,
        bomb=Bomb(stopped_by=["total_bytes"]) if expected.costly else None,
        size=0 if expected.files else limits.get("total_bytes", 0),
    )


def _review(
    saved: SavedFinding, limits: Mapping[str, int], store: Path, _: Mapping[str, Any]
) -> Finding | None:
    findings = (*_over_limits(saved.op, limits, store), *_not_whole(saved.expected, store))
    return findings[0] if findings else None


def _over_limits(op: str, limits: Mapping[str, int], store: Path) -> Iterator[Finding]:
    if op in _LIMITED and limits:
        # Hard links to one file are one file.
        sizes = {
            status.st_ino: status.st_size for status in map(os.lstat, plain_files(store).values())
        }.values()
        amounts = len(sizes), max(sizes, default=0), sum(sizes)
        for requirement, name, amount in zip(_LIMITED[op], PUBLISHED_LIMITS, amounts, strict=True):
            if amount > limits.get(name, amount):
                detail = f"gave Ok with {name} at {amount}, over the limit of {limits[name]}"
                yield Finding("result", detail, requirement)


def _not_whole(expected: Expected, store: Path) -> Iterator[Finding]:
    found = plain_files(store) if expected.owed or expected.whole or expected.damaged else {}
    problems = [f"'{name}' is missing" for name in expected.owed if name not in found]
    problems += [
        f"'{name}' has other content"
        for name in expected.whole
        if name in found and found[name].read_bytes() not in expected.files.values()
    ]
    problems += [
        f"'{name}' is cut short, or under a checksum that fails" for name in expected.damaged if name in found
    ]
    for problem in problems:
        yield Finding("content", f"gave Ok, but {problem}", expected.requirement)
