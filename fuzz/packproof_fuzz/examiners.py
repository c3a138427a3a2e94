"""Putting one input to an implementation, and judging what happens as `packproof check` would."""

import re
import traceback
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Final

from packproof.cases.regressions import trial_for
from packproof.judging.judge import breaks_a_must, judge, worst
from packproof.model.formats import FORMATS
from packproof.model.outcomes import Expect
from packproof.model.protocol import LEVEL_READ, OK, REFUSALS
from packproof.model.requirements import covering, requirements
from packproof.model.results import HARM_KINDS, Finding
from packproof.model.trial import Trial
from packproof.runner.observer import Observer
from packproof.runner.settings import Settings
from packproof_corpus.finding import Expected, SavedFinding

from .oracles import invariants
from .oracles.requests import requests
from .targets import LIMITS, PASSPHRASE, TARGETS

_PYTHON_FRAME: Final = re.compile(r'File "(?:[^"]*/)?([^"/]+)", line (\d+)')
_OTHER_FRAME: Final = re.compile(r"^\s+at (.+)$", re.MULTILINE)


class Examiner:
    """Judges an implementation from outside, beside the reference."""

    def __init__(self, observer: Observer, formats: Sequence[str] = ()) -> None:
        self.observer = observer
        self.context = replace(observer.context, formats=frozenset(formats or observer.context.formats))

    def examine(self, target: str, data: bytes, ops: Sequence[str]) -> tuple[str, list[SavedFinding]]:
        taken, asked = requests(target, data, ops, self.context)
        return taken, [found for request in asked if (found := self.ask(request))]

    def ask(self, request: SavedFinding, *, calibrate: bool = False) -> SavedFinding | None:
        trial = trial_for(request, self.context)
        # A fresh process for each costly input would cost more than it shows.
        seen = self.observer.observe(
            request.op, replace(trial, bomb=None), trial.name or request.input_name, is_probe=calibrate
        )
        finding = worst(judge(requirements()[request.expected.requirement], request.op, trial, seen))
        if finding is None or not breaks_a_must(finding):
            return None
        # Where the reference stopped early, the rest may honestly be large, and then only a limit forbids it.
        if finding.kind == "disk" and not request.expected.files and "total_bytes" not in seen.limits:
            return None
        if finding.kind == "result" and seen.answer.result != OK:
            finding = replace(finding, detail=f"{finding.detail} ({seen.answer.message[:200]})")
        return described(request, finding, seen.answer.log, self.context.store.rpartition("/")[0])


def described(request: SavedFinding, finding: Finding, log: str, work: str = "") -> SavedFinding:
    detail = finding.detail.replace(f"{work}/", "") if work else finding.detail
    requirement = covering(finding.kind) if request.op and finding.kind in HARM_KINDS else finding.requirement
    found = replace(
        request, kind=finding.kind, requirement=requirement or covering("crash"), detail=detail, log=log
    )
    return replace(found, signature=_signature(found))


def _signature(found: SavedFinding) -> str:
    """A crash is known by where it happened, and anything else by its words without names or numbers."""
    if found.kind == "crash":
        python, other = _PYTHON_FRAME.findall(found.log), _OTHER_FRAME.findall(found.log)
        if python or other:
            error = re.match(r"an exception escaped: ([\w.]+)", found.detail)
            return f"crash {error[1] if error else ''} at {':'.join(python[-1]) if python else other[0]}"
    words = "" if found.kind in ("escape", "protocol", "memory", "disk") else found.detail.partition(";")[0]
    words = re.sub(r"\w*\d\w*", "N", re.sub(r"""['"].*['"]""", "_", words)).partition(" (")[0]
    return f"{found.format} {found.requirement} {found.kind} {words[:70]}".strip()


def own_request(target: str, data: bytes) -> SavedFinding:
    format = TARGETS[target].formats[0]
    name = "level.json" if target == "documents" else FORMATS[format].input_name
    return SavedFinding(target, "", format, name, data, PASSPHRASE, LIMITS, Expected())


def escaped(error: BaseException) -> tuple[Finding, str]:
    """The finding and the log for an exception, in the words that the adapter host would use."""
    log = "".join(traceback.format_exception(error, limit=-6))
    if isinstance(error, invariants.Broken):
        return error.finding, log
    return Finding("crash", f"an exception escaped: {f'{type(error).__name__}: {error}'[:500]}"), log


class Invariants:
    """The reference's own oracles as a Python adapter, so that triage outlives a hang or a native crash."""

    name = "Packproof reference"
    formats = ("zip",)

    def level_read(self, input: str, target: str) -> dict[str, Any]:
        try:
            invariants.check(target, Path(input).read_bytes())
        except invariants.Broken as broken:
            return {"result": OK, "broken": asdict(broken.finding)}
        return {"result": OK}


class InvariantExaminer:
    def __init__(self, settings: Settings) -> None:
        self.observer = Observer(replace(settings, python=f"{__name__}:Invariants"))

    def examine(self, target: str, data: bytes, ops: Sequence[str]) -> tuple[str, list[SavedFinding]]:
        request = own_request(target, data)
        trial = Trial(data, Expect(refusals=REFUSALS), fields={"target": target})
        answer = self.observer.observe(LEVEL_READ, trial, request.input_name).answer
        finding = Finding(**answer.reply["broken"]) if "broken" in answer.reply else answer.fault
        return "", [described(request, finding, answer.log)] if finding else []
