"""From a suspect to a saved finding: repeat it in a fresh child, drop duplicates, make it small, save it."""

import hashlib
import math
import shlex
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from packproof.cases.regressions import case_id
from packproof.cli.implementation_flags import flags_for
from packproof.errors import UsageError
from packproof.runner.drivers.sandbox import is_third_party
from packproof.runner.observer import Observer
from packproof_corpus.finding import FindingError, SavedFinding, load_all, save

from .examiners import Examiner, InvariantExaminer
from .minimise import minimise
from .plan import Plan
from .targets import TARGETS

_WINDING_UP_SECONDS: Final = 3


@dataclass(frozen=True)
class Suspect:
    target: str
    data: bytes
    cpu_seconds: float
    """What the target's workers had used when they met it."""
    death: str | None = None
    """The worker's last words, if this input ended it."""


@dataclass(frozen=True)
class Found:
    finding: SavedFinding
    folder: Path
    is_new: bool
    cpu_seconds: float


class Triage:
    """Used from one thread, which must outlive the children that it starts: a sandbox dies with it."""

    def __init__(self, plan: Plan, announce: Callable[[Found], None]) -> None:
        self._plan, self._announce = plan, announce
        self._folder = plan.out / "findings"
        self._examiners: list[Examiner | InvariantExaminer] = []
        self.seconds_each = 10.0
        """For minimising. The supervisor lowers it when the run is over."""
        self.found: dict[str, Found] = {}
        self.unrepeated: list[Path] = []
        self.postponed = 0
        self._deadline = math.inf
        try:
            self._saved = load_all(self._folder)
        except FindingError as error:
            raise UsageError(str(error)) from None

    def recheck(self) -> None:
        """Reports what earlier runs saved and still fails, so that a run does not pass by missing it."""
        for name, old in self._saved.items():
            if old.target in self._plan.ops and self._has_time():
                for finding in self._repeat(old.target, old.data)[1]:
                    # The saved case replays only its own operation.
                    if finding.op == old.op and finding.signature not in self.found:
                        self._report(Found(self._labelled(name, finding), self._folder / name, False, 0))

    def wind_up(self) -> None:
        """May be called from any thread. A queue of hangs must not keep the user waiting."""
        self.seconds_each, self._deadline = 0, time.monotonic() + _WINDING_UP_SECONDS

    def consider(self, suspect: Suspect) -> None:
        if not self._has_time():
            corpus = self._plan.out / "corpus" / suspect.target
            (corpus / hashlib.sha1(suspect.data).hexdigest()).write_bytes(suspect.data)
            self.postponed += 1
            return
        examiner, findings = self._repeat(suspect.target, suspect.data)
        for finding in findings:
            if finding.signature not in self.found:
                self._keep(examiner, finding, suspect.cpu_seconds)
        if findings:
            return
        path = self._plan.out / "unrepeated" / f"{suspect.target}-{_digest(suspect.data)}"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(suspect.data)
        if suspect.death:
            path.with_name(f"{path.name}.log").write_text(suspect.death, encoding="utf-8")
        self.unrepeated.append(path)

    def close(self) -> None:
        while self._examiners:
            self._examiners.pop().observer.close()

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _repeat(self, target: str, data: bytes) -> tuple[Examiner | InvariantExaminer, list[SavedFinding]]:
        for examiner in self._started():
            if findings := self._examine(examiner, target, data):
                break
        return examiner, findings

    def _started(self) -> list[Examiner | InvariantExaminer]:
        """A fault in the reference that shows through its adapter makes the better regression case."""
        if not self._examiners:
            self._examiners.append(Examiner(Observer(self._plan.settings), self._plan.formats))
            if not is_third_party(self._plan.settings):
                self._examiners.append(InvariantExaminer(self._plan.settings))
        return self._examiners

    def _examine(
        self, examiner: Examiner | InvariantExaminer, target: str, data: bytes, op: str = ""
    ) -> list[SavedFinding]:
        ops = self._plan.ops[target] or [
            op for op in TARGETS[target].ops if op in examiner.observer.hello.ops
        ]
        if isinstance(examiner, Examiner) and not ops:
            return []
        return examiner.examine(target, data, [op] if op else ops)[1]

    def _keep(
        self, examiner: Examiner | InvariantExaminer, finding: SavedFinding, cpu_seconds: float
    ) -> None:
        def still_fails(data: bytes) -> bool:
            nonlocal finding
            again = self._examine(examiner, finding.target, data, finding.op)
            same = [each for each in again if each.signature == finding.signature]
            finding = same[0] if same else finding
            return bool(same)

        started = time.monotonic()
        minimise(
            finding.target, finding.data, still_fails, lambda: time.monotonic() - started < self.seconds_each
        )
        digest = _digest(finding.signature.encode(errors="replace") + finding.data)
        name = f"{finding.target.replace('.', '')}-{finding.kind}-{digest}"
        finding = self._labelled(name, finding)
        if not (self._folder / name).exists():
            save(finding, self._folder / name)
        self._report(Found(finding, self._folder / name, True, cpu_seconds))

    def _report(self, found: Found) -> None:
        self.found[found.finding.signature] = found
        self._announce(found)

    def _labelled(self, name: str, finding: SavedFinding) -> SavedFinding:
        return replace(finding, implementation=self._plan.name, replay=self._replay(name, finding))

    def _replay(self, name: str, finding: SavedFinding) -> str:
        if not finding.op:
            path = self._folder / name / finding.input_name
            return shlex.join(
                [Path(sys.executable).name, "-m", "packproof_fuzz.harness", finding.target, str(path)]
            )
        # A finding travels, and the next machine may not be disposable.
        settings = replace(
            self._plan.settings, sandbox=False, disposable=False, regressions=str(self._folder)
        )
        flags = flags_for(settings) + " --no-config" * self._plan.ignore_config
        return f"packproof check {flags} -k {case_id(name)}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
