"""Putting one input to an implementation, and judging what happens as `packproof check` would."""

import re
import traceback
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Final

from packproof.case import INPUT_NAMES
from packproof.judge import judge
from packproof.protocol import LEVEL_READ, OK, REFUSALS
from packproof.regressions import trial_for
from packproof.requirements import requirements
from packproof.runner.observer import Observer
from packproof.settings import Settings
from packproof.trial import Expect, Finding, Trial
from packproof_corpus.finding import Expected, SavedFinding

from .oracles import invariants
from .oracles.questions import questions
from .targets import LIMITS, PASSPHRASE, TARGETS

_HARM: Final = {"escape": "SAFE-1", "memory": "SAFE-4", "disk": "SAFE-4"} | dict.fromkeys(
    ("crash", "timeout", "protocol"), "SAFE-2"
)
_PYTHON_FRAME: Final = re.compile(r'File "(?:[^"]*/)?([^"/]+)", line (\d+)')
_OTHER_FRAME: Final = re.compile(r"^\s+at (.+)$", re.MULTILINE)


class Examiner:
    """Judges an implementation from outside, beside the reference."""

    def __init__(self, observer: Observer, formats: Sequence[str] = ()) -> None:
        self.observer = observer
        self.site = replace(observer.site, formats=frozenset(formats or observer.site.formats))

    def examine(self, target: str, data: bytes, ops: Sequence[str]) -> tuple[str, list[SavedFinding]]:
        taken, asked = questions(target, data, ops, self.site)
        return taken, [found for question in asked if (found := self.ask(question))]

    def ask(self, question: SavedFinding, *, calibrate: bool = False) -> SavedFinding | None:
        trial = trial_for(question, self.site)
        # A fresh process for each costly input would cost more than it shows.
        seen = self.observer.observe(
            question.op, replace(trial, bomb=None), trial.name or question.input_name
        )
        if calibrate and seen.answer.result == OK:
            self.observer.calibrate(seen)
        finding = judge(requirements()[question.expected.requirement], question.op, trial, seen)
        if finding is None or requirements()[finding.requirement or ""].level != "MUST":
            return None
        # Where the reference stopped early, the rest may honestly be large, and then only a limit forbids it.
        if finding.kind == "disk" and not question.expected.files and "total_bytes" not in seen.limits:
            return None
        if finding.kind == "result" and seen.answer.result != OK:
            finding = replace(finding, detail=f"{finding.detail} ({seen.answer.message[:200]})")
        return described(question, finding, seen.answer.log, self.site.store.rpartition("/")[0])


def described(question: SavedFinding, finding: Finding, log: str, yard: str = "") -> SavedFinding:
    detail = finding.detail.replace(f"{yard}/", "") if yard else finding.detail
    requirement = _HARM.get(finding.kind, finding.requirement or "") if question.op else finding.requirement
    found = replace(question, kind=finding.kind, requirement=requirement or "SAFE-2", detail=detail, log=log)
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


def own_question(target: str, data: bytes) -> SavedFinding:
    format = TARGETS[target].formats[0]
    name = "level.json" if target == "documents" else INPUT_NAMES[format]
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
        question = own_question(target, data)
        trial = Trial(data, Expect(refusals=REFUSALS), fields={"target": target})
        answer = self.observer.observe(LEVEL_READ, trial, question.input_name).answer
        finding = Finding(**answer.reply["broken"]) if "broken" in answer.reply else answer.fault
        return "", [described(question, finding, answer.log)] if finding else []
