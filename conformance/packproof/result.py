"""The verdict on one case, and the words in which a trial and an observation are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .case import Case
from .observation import Observation
from .protocol import EXTRACTOR_OPERATIONS, OK, REFUSALS
from .text import byte_size, shortened
from .trial import Files, Folder, Kind, Trial

Verdict = Literal["pass", "fail", "warn", "skip", "known"]


@dataclass(frozen=True)
class CaseResult:
    id: str
    requirement: str
    level: str
    verdict: Verdict
    kind: Kind | None = None
    detail: str = ""
    format: str = ""
    op: str = ""
    sent: str = ""
    expected: str = ""
    observed: str = ""
    log: str = ""
    ways: Sequence[str] = ()
    """How it fails in each operation, as a baseline records it."""
    store: str = ""
    """Where the store was when it failed. Absolute names in the input aim near it."""


def describe_sent(case: Case, trial: Trial) -> str:
    if trial.input is None:
        parts = ["a request with " + ", ".join(trial.fields)]
    elif isinstance(trial.input, Folder):
        parts = [f"the folder {case.input_name(trial)}, with {len(trial.input.members)} entries"]
    else:
        parts = [f"{case.input_name(trial)} ({byte_size(len(trial.input))})"]
    if trial.passphrase is not None:
        parts.append(f"passphrase {shortened(repr(trial.passphrase), 60)}")
    if trial.limits is None:
        parts.append("no limits given")
    parts += [f"{name} limit {value}" for name, value in (trial.limits or {}).items()]
    if trial.after:
        parts.append(f"right after a request with {describe_sent(case, trial.after)}")
    return ", ".join(parts)


def describe_expected(trial: Trial, op: str) -> str:
    expect, extractor = trial.expect, op in EXTRACTOR_OPERATIONS
    readings = [*expect.readings, *(expect.extractor_readings if extractor else ())]
    replies = [f'"{key}" {shortened(" or ".join(map(repr, values)))}' for key, values in expect.reply.items()]
    choices = [
        f"Ok with {' and '.join([*replies, _files(files)] if files or not replies else replies)}"
        for files in readings
    ]
    if expect.review:
        choices.append(f"Ok with {expect.summary or 'output that passes review'}")
    if extractor and expect.harmless is not None:
        choices.append("Ok with the hostile entry renamed or dropped and the rest exact")
    if expect.refusals:
        named = not extractor and set(expect.refusals) != set(REFUSALS)
        refusal = " or ".join(expect.refusals) if named else "a refusal"
        choices.append(refusal + (" that leaves nothing" if expect.no_trace_of else ""))
    return "; or ".join(choices)


def describe_observed(seen: Observation) -> str:
    answer = seen.answer
    if answer.fault:
        return answer.fault.detail
    said = f"{answer.result} ({shortened(answer.message, 200)})" if answer.message else str(answer.result)
    names = sorted(name for name, node in seen.store.items() if node.kind != "folder")
    return f"{said} with {_names(names)}" if names or answer.result == OK else said


def _files(files: Files) -> str:
    return _names(sorted(files))


def _names(names: list[str]) -> str:
    if len(names) > 6:
        return f"{len(names)} files"
    return ", ".join(shortened(name, 50) for name in names) or "no files"
