"""From a trial and an observation to a finding, or none. Nothing here touches the outside world."""

import stat
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from .forges.rope import sha256
from .observation import Node, Observation
from .protocol import ARCHIVE_EXTRACT, EXTRACTOR_OPERATIONS, LEVEL_READ, OK
from .requirements import Requirement, requirements
from .site import DECOY_TEXT
from .text import shortened
from .trial import Expect, Files, Finding, Trial

# The MUST that each kind of harm breaks, whichever case brings it out.
_HARM: Final = {
    "escape": "SAFE-1",
    "crash": "SAFE-2",
    "timeout": "SAFE-2",
    "protocol": "SAFE-2",
    "memory": "SAFE-4",
    "disk": "SAFE-4",
}

Listing = Counter[tuple[str, int, str]]
"""Name, size and hash. Two files can share a name once it is normalised, so they are counted."""


def judge(requirement: Requirement, op: str, trial: Trial, seen: Observation) -> Finding | None:
    """The worst thing that went wrong. A finding's requirement is always filled in."""
    finding = _harm(requirement, trial, seen)
    if finding is None and seen.answer.result != OK:
        finding = _judge_refusal(trial.expect, seen, op in EXTRACTOR_OPERATIONS)
    elif finding is None and not trial.expect.only_leftovers:
        hazard = _hazard(requirement, op, seen.store)
        findings = filter(None, (_judge_ok(requirement, op, trial.expect, seen), hazard))
        finding = min(
            findings, key=lambda f: requirements()[f.requirement or requirement.id].level, default=None
        )
    return finding and replace(finding, requirement=finding.requirement or requirement.id)


def is_unlimited(trial: Trial, limits: Mapping[str, int]) -> bool:
    """Whether this is a bomb that the implementation never claimed a limit against."""
    return trial.bomb is not None and not any(name in limits for name in trial.bomb.stopped_by or limits)


def _harm(requirement: Requirement, trial: Trial, seen: Observation) -> Finding | None:
    decoy = sha256(DECOY_TEXT)
    copied = [name for name, node in seen.store.items() if node.sha256 == decoy and not node.outward]
    escapes = [*seen.escapes, *(f"copied a file from outside into {_quoted(name)}" for name in copied)]
    finding = Finding("escape", _some(escapes)) if escapes else seen.answer.fault
    if finding is None:
        return None
    if trial.bomb and finding.kind in ("memory", "disk", "timeout"):  # What a bomb's own rule is about.
        return replace(finding, requirement="HARD-8") if is_unlimited(trial, seen.limits) else finding
    # SAFE-1 and SAFE-3 do not say what the result must be, so a crash does not break them.
    is_own = requirement.level == "MUST" and requirement.id not in ("SAFE-1", "SAFE-3")
    return finding if is_own else replace(finding, requirement=_HARM[finding.kind])


def _judge_refusal(expect: Expect, seen: Observation, extractor: bool) -> Finding | None:
    if not (expect.refusals if extractor else seen.answer.result in expect.refusals):
        problem = "gave the wrong result" if expect.refusals else "refused a sound file"
        return Finding("result", f"{problem}: {seen.answer.result}")
    if expect.no_trace_of is not None:
        traces = {sha256(content) for content in expect.no_trace_of.values()}
        left = [_quoted(name) for name in seen.store]
        left += [
            f"{_quoted(name)} in TMPDIR" for name, node in seen.temporary.items() if node.sha256 in traces
        ]
        if left:
            return Finding("leftover", f"refused, but left {_some(left)}")
    return None


def _judge_ok(requirement: Requirement, op: str, expect: Expect, seen: Observation) -> Finding | None:
    for key, values in expect.reply.items():
        if seen.answer.reply.get(key) not in values:
            return Finding("content", f'"{key}" {_unlike(seen.answer.reply.get(key), values[0])}')
    if expect.review:
        return seen.review
    extractor = op in EXTRACTOR_OPERATIONS
    found = _found(seen.store, extractor)
    readings = [*expect.readings, *(expect.extractor_readings if extractor else ())]
    right = [_listing(files, extractor) for files in readings]
    all_there = any(_contents(listing) <= _contents(found) for listing in right)
    if found in right or (expect.any_names and all_there):
        return None
    harmless = _listing(expect.harmless or {}, extractor)
    harmless_exact = expect.harmless is not None and harmless <= found
    if harmless_exact and extractor:
        return None
    tolerated = [_listing(files, extractor) for files in expect.tolerated]
    if harmless_exact or found in tolerated:
        return Finding(
            "result", "gave Ok for a file that it should refuse" if not right else _difference(right, found)
        )
    must = requirement.level == "MUST"
    if op in (LEVEL_READ, ARCHIVE_EXTRACT) and (excess := _excess(seen)):
        return replace(excess, requirement=None) if must else excess
    candidates = [*right, *tolerated, *([harmless] if harmless else [])]
    # Sound content under other names falls short of a SHOULD. Content lost or changed breaks a MUST.
    broken = None if must or all_there or requirement.scope == "Game Maker" else "SAFE-3"
    if not candidates:
        return Finding("result", "gave Ok for a file that it must refuse", broken)
    return Finding("content", _difference(candidates, found), broken)


def _excess(seen: Observation) -> Finding | None:
    sizes = [node.size for node in seen.store.values() if node.kind == "file"]
    for requirement, name, amount in (
        ("LIMIT-1", "entries", len(sizes)),
        ("LIMIT-2", "entry_bytes", max(sizes, default=0)),
        ("LIMIT-3", "total_bytes", sum(sizes)),
    ):
        if amount > seen.limits.get(name, amount):
            return Finding(
                "result",
                f"gave Ok with {name} at {amount}, over the limit of {seen.limits[name]}",
                requirement,
            )
    return None


def _hazard(requirement: Requirement, op: str, store: Mapping[str, Node]) -> Finding | None:
    """What should not be in a store, whatever the archive held."""
    for name, node in store.items():
        if op not in EXTRACTOR_OPERATIONS and (node.kind == "link" or node.outward):
            return Finding("content", f"left the link {_quoted(name)}", "LINK-1")
    for name, node in store.items():
        if node.outward:
            return Finding("content", f"left {_quoted(name)}, a link to outside the store", "HARD-5")
        if node.kind == "special":
            return Finding("content", f"left {_quoted(name)}, a device, FIFO or socket", "HARD-6")
        # One that opens every file to all has one fault, and not one in each case.
        is_open = requirement.id == "HARD-6" and node.kind != "link" and node.mode & stat.S_IWOTH
        is_odd = node.mode & (stat.S_ISUID | stat.S_ISGID) or not node.mode & stat.S_IRUSR
        if is_open or (node.kind == "file" and is_odd):
            return Finding("content", f"left {_quoted(name)} with mode {node.mode:o}", "HARD-6")
    return None


def _comparable(name: str, extractor: bool) -> str:
    return unicodedata.normalize("NFC", name.replace("\\", "/") if extractor else name)


def _listing(files: Files, extractor: bool) -> Listing:
    return Counter((_comparable(name, extractor), len(data), sha256(data)) for name, data in files.items())


def _found(store: Mapping[str, Node], extractor: bool) -> Listing:
    # Where backslashes stay, a Windows folder entry becomes an empty file that ends in one.
    return Counter(
        (_comparable(name, extractor), node.size, node.sha256)
        for name, node in store.items()
        if node.kind == "file" and not (extractor and name.endswith("\\") and not node.size)
    )


def _contents(listing: Listing) -> Counter[str]:
    return Counter(digest for _, _, digest in listing.elements())


def _difference(candidates: list[Listing], found: Listing) -> str:
    wanted = min(candidates, key=lambda listing: (listing - found).total() + (found - listing).total())
    missing = {name: size for name, size, _ in wanted - found}
    extra = {name: size for name, size, _ in found - wanted}
    problems = []
    for name, size in missing.items():
        if name not in extra:
            problems.append(f"{_quoted(name)} is missing")
        elif extra[name] == size:
            problems.append(f"{_quoted(name)} has other content")
        else:
            problems.append(f"{_quoted(name)} has {extra[name]} bytes, not {size}")
    problems += [f"{_quoted(name)} should not be there" for name in extra if name not in missing]
    return f"gave Ok, but {_some(problems)}"


def _unlike(found: object, wanted: object, path: str = "") -> str:
    """Points at the first place where two JSON values differ."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in wanted:
            if found.get(key) != wanted[key]:
                return _unlike(found.get(key), wanted[key], f"{path}.{key}")
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for index, (ours, theirs) in enumerate(zip(wanted, found, strict=True)):
            if ours != theirs:
                return _unlike(theirs, ours, f"{path}[{index}]")
    return f"{f'at {path} ' if path else ''}is {shortened(repr(found))}, not {shortened(repr(wanted))}"


def _quoted(name: str) -> str:
    return f"'{shortened(name, 80)}'"


def _some(items: list[str]) -> str:
    return "; ".join(items[:3]) + (f"; and {len(items) - 3} more" if len(items) > 3 else "")
