"""From a case to its verdict: what is sent at all, probes, twins, and the worst of several operations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ..case import INPUT_NAMES, Case, all_cases
from ..errors import UsageError
from ..judge import is_unlimited, judge
from ..observation import Observation
from ..protocol import OK
from ..regressions import guarded
from ..requirements import requirements
from ..result import CaseResult, describe_expected, describe_observed, describe_sent
from ..settings import Settings
from ..site import Skip
from ..text import byte_size
from ..trial import Finding, Trial
from .observer import Observer

_WORST_FIRST = ("fail", "warn", "pass", "skip")


@dataclass(frozen=True)
class _Attempt:
    refused: bool
    finding: Finding | None
    sent: str
    expected: str
    observed: str
    log: str

    @property
    def opened(self) -> bool:
        broken = self.finding and requirements()[self.finding.requirement or ""].level == "MUST"
        return not self.refused and not broken


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._observer = Observer(settings if settings.regressions is None else guarded(settings))
        self.hello = self._observer.hello
        self.site = self._observer.site
        self.saved_inputs = Path("packproof-failures").absolute()
        self._cases: Mapping[str, Case] = all_cases()
        self._probes = {
            (case.format, op): case for case in self._cases.values() if case.probe for op in case.ops
        }
        self._trial = lru_cache(2)(self._build)  # A case and its twin, each sent to several operations.
        self._attempts: dict[tuple[str, str], _Attempt] = {}

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._observer.close()

    def probe(self) -> list[str]:
        """Tries the plainest file of each format. Returns a notice for each failure, unless all fail."""
        notices, failures = [], []
        probes = [
            (op, case)
            for (_, op), case in self._probes.items()
            if op in self.hello.ops and not self._unfit(case)
        ]
        for op, case in probes:
            attempt = self._attempt(case, op)
            if not attempt.opened:
                assert attempt.finding
                problem = attempt.observed if attempt.refused else attempt.finding.detail
                failures.append(
                    f"  {case.id}: {problem}"
                    + "".join(f"\n    {line}" for line in attempt.log.splitlines()[-6:])
                )
                notices.append(f"{op} did not open the plainest {case.format} file, so was sent no other.")
        if probes and len(failures) == len(probes):
            raise UsageError(
                f"{self.hello.name} fails even the plainest file of each format, so nothing more was sent.\n"
                + "\n".join(failures)
                + f"\nTo get the file: packproof explain {probes[0][1].id} --save DIR"
            )
        return notices

    def run(self, case: Case) -> CaseResult:
        ops = [op for op in case.ops if op in self.hello.ops]
        if not ops or (case.procedure and len(ops) < len(case.ops)):
            lacking = [op for op in case.ops if op not in ops]
            return _skipped(case, f"the operation {lacking[0]} is not declared")
        if reason := self._unfit(case):
            return _skipped(case, reason)
        results = [self._run_op(case, op) for op in (ops[:1] if case.procedure else ops)]
        return min(results, key=lambda result: (_WORST_FIRST.index(result.verdict), result.level))

    def test(self, op: str, format: str, trial: Trial) -> Finding | None:
        """For procedures: judges one trial as a MUST, and leaves the requirement to the case."""
        seen = self._observer.observe(op, trial, trial.name or INPUT_NAMES[format])
        finding = judge(requirements()["SAFE-3"], op, trial, seen)
        return replace(finding, requirement=None) if finding and finding.requirement == "SAFE-3" else finding

    def _unfit(self, case: Case) -> str | None:
        if self.settings.formats and case.format not in self.settings.formats:
            return f"the format {case.format} is not chosen"
        lacking = sorted({case.format, *case.needs} - self.hello.formats)
        return f"the format {lacking[0]} is not declared" if lacking else None

    def _run_op(self, case: Case, op: str) -> CaseResult:
        try:
            for format in (case.format, *sorted(case.needs)):
                for needed in case.ops if case.procedure else (op,):
                    self._require_probe(case, format, needed)
            if case.procedure:
                return self._result(case, op, case.procedure(self))
            attempt = self._attempt(case, op)
            # Without the twin, neither a right refusal nor a wrong one says anything about this trait.
            if attempt.refused and (not attempt.finding or attempt.finding.kind == "result"):
                self._require_twin(case, op)
        except Skip as skip:
            return _skipped(case, str(skip))
        result = self._result(case, op, attempt.finding)
        return replace(
            result, sent=attempt.sent, expected=attempt.expected, observed=attempt.observed, log=attempt.log
        )

    def _require_probe(self, case: Case, format: str, op: str) -> None:
        probe = self._probes.get((format, op))
        if probe is None or (attempt := self._attempt(probe, op)).opened:
            return
        # An extractor that was given no --formats claimed none, so a refusal only tells what it lacks.
        unclaimed = self.settings.extractor is not None and not self.settings.formats and attempt.refused
        if case is not probe or unclaimed:
            raise Skip(f"the plainest {format} file did not open")

    def _require_twin(self, case: Case, op: str) -> None:
        twin = self._cases[case.twin] if case.twin else self._probes.get((case.format, op))
        if twin and twin is not case and not self._attempt(twin, op).opened:
            raise Skip(f"refused, but so was its valid twin {twin.id}")

    def _attempt(self, case: Case, op: str) -> _Attempt:
        if (case.id, op) not in self._attempts:
            trial = self._trial(case)
            self._require_room(trial)
            seen = self._observe(op, trial, case.input_name(trial))
            if case.probe and seen.answer.result == OK:
                self._observer.calibrate(seen)
            finding = judge(case.requirement, op, trial, seen)
            refused = seen.answer.result not in (OK, None)
            if trial.expect.only_leftovers and not refused and not finding:
                raise Skip("not refused, so there were no leftovers to look for")
            words = describe_sent(case, trial), describe_expected(trial, op), describe_observed(seen)
            self._attempts[case.id, op] = _Attempt(
                refused, finding, *words, seen.answer.log if finding else ""
            )
        return self._attempts[case.id, op]

    def _build(self, case: Case) -> Trial:
        assert case.build
        return case.build(self.site)

    def _require_room(self, trial: Trial) -> None:
        """A sound file is not held against an implementation whose own limits exclude it."""
        limits = self.site.in_force(dict(trial.limits or {}))
        for files in trial.expect.readings if not trial.expect.refusals else ():
            sizes = [len(data) for data in files.values()]
            folders = {name[:index] for name in files for index, letter in enumerate(name) if letter == "/"}
            # Folder entries and `./` may or may not be there, except in a case built on the limit itself.
            entries = len(files) + (0 if trial.limits != {} else len(folders) + 1)
            needed = {"entries": entries, "entry_bytes": max(sizes, default=0), "total_bytes": sum(sizes)}
            for name, limit in limits.items():
                if needed[name] > limit:
                    raise Skip(f"the file is beyond the stated limit on {name}")

    def _observe(self, op: str, trial: Trial, name: str) -> Observation:
        if trial.after:
            self._observer.observe(op, trial.after, name)
        seen = self._observer.observe(op, trial, name)
        budget = self._observer.memory_budget(trial)
        if seen.answer.fault or seen.memory_growth <= budget:
            return seen
        # A garbage collector grows with the bytes that stream through it, even if none are kept.
        if not trial.bomb and not self._observer.is_slight(trial):
            return seen
        if trial.bomb and trial.bomb.harmless and not is_unlimited(trial, seen.limits):
            budget += max(0, self._observer.observe(op, trial.bomb.harmless(), name).memory_growth)
        if seen.memory_growth <= budget:
            return seen
        fault = Finding("memory", f"grew by more than its budget of {byte_size(budget)} of memory")
        return replace(seen, answer=replace(seen.answer, result=None, fault=fault))

    def _result(self, case: Case, op: str, finding: Finding | None) -> CaseResult:
        broken = requirements()[finding.requirement] if finding and finding.requirement else case.requirement
        result = CaseResult(case.id, broken.id, broken.level, "pass", format=case.format, op=op)
        if finding is None:
            return result
        fails = broken.level == "MUST" or self.settings.strict
        return replace(result, verdict="fail" if fails else "warn", kind=finding.kind, detail=finding.detail)


def _skipped(case: Case, reason: str) -> CaseResult:
    return CaseResult(
        case.id, case.requirement.id, case.requirement.level, "skip", detail=reason, format=case.format
    )
