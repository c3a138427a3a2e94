"""From a case to its verdict: what is sent at all, control cases, and the worst of several operations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self, get_args

from packproof.errors import UsageError
from packproof.judging.judge import breaks_a_must, judge, worst
from packproof.model.case import Case, control_of, probes
from packproof.model.formats import FORMATS
from packproof.model.outcomes import Outcome
from packproof.model.protocol import OK
from packproof.model.requirements import covering, requirements
from packproof.model.results import CaseResult, Finding, Skip, Verdict
from packproof.model.trial import Trial
from packproof.model.wording import describe_expected, describe_observed, describe_sent

from .drivers.sandbox import guarded
from .observer import Observer
from .settings import Settings


@dataclass(frozen=True)
class _Attempt:
    """One case in one operation."""

    finding: Finding | None
    result: str | None = None
    sent: str = ""
    expected: str = ""
    observed: str = ""
    log: str = ""

    @property
    def refused(self) -> bool:
        return self.result not in (OK, None)

    @property
    def opened(self) -> bool:
        return not self.refused and not (self.finding and breaks_a_must(self.finding))


class Session:
    def __init__(self, settings: Settings, cases: Mapping[str, Case]) -> None:
        self.settings, self._cases = settings, cases
        self._observer = Observer(settings if settings.regressions is None else guarded(settings))
        self.hello, self.context = self._observer.hello, self._observer.context
        self.saved_inputs = Path("packproof-failures").absolute()
        self._probes = probes(cases.values())
        self._trial = lru_cache(2)(self._build)  # A case and its control, each sent to several operations.
        self._attempts: dict[tuple[str, str], _Attempt] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._observer.close()

    def probe(self) -> list[str]:
        """Tries the plainest file of each format. Returns a notice for each failure, unless all fail."""
        notices, failures = [], []
        tried = [
            (op, case)
            for (_, op), case in self._probes.items()
            if op in self.hello.ops and not self._undeclared(case)
        ]
        for op, case in tried:
            attempt = self._attempt(case, op)
            if not attempt.opened:
                assert attempt.finding
                problem = attempt.observed if attempt.refused else attempt.finding.detail
                failures.append("\n    ".join([f"  {case.id}: {problem}", *attempt.log.splitlines()[-6:]]))
                notices.append(f"{op} did not open the plainest {case.format} file, so it was sent no other.")
        if tried and len(failures) == len(tried):
            raise UsageError(
                f"{self.hello.name} fails even the plainest file of each format, so nothing more was sent.\n"
                + "\n".join(failures)
                + f"\nTo get the file: packproof explain {tried[0][1].id} --save DIR"
            )
        return notices

    def run(self, case: Case) -> CaseResult:
        if skip := self._undeclared(case):
            return _skipped(case, skip)
        ops = [op for op in case.ops if op in self.hello.ops]
        results = [self._run_op(case, op) for op in (ops[:1] if case.procedure else ops)]
        result = min(results, key=lambda result: (get_args(Verdict).index(result.verdict), result.level))
        # Only the worst operation is reported, and a known failure there must not hide a new one in another.
        return replace(result, ways=sorted(way for r in results if r.level == result.level for way in r.ways))

    def test(self, op: str, format: str, trial: Trial) -> Finding | None:
        """For procedures: judges one trial as a MUST, and leaves the requirement to the case."""
        seen = self._observer.observe(op, trial, trial.name or FORMATS[format].input_name)
        stand_in = requirements()[covering("lost-content")]
        finding = worst(judge(stand_in, op, trial, seen))
        return (
            replace(finding, requirement=None) if finding and finding.requirement == stand_in.id else finding
        )

    def _undeclared(self, case: Case) -> Skip | None:
        lacking = [op for op in case.ops if op not in self.hello.ops]
        if lacking and (case.procedure or len(lacking) == len(case.ops)):
            return Skip("not-declared", f"the operation {lacking[0]} is not declared", lacking[0])
        if self.settings.formats and case.format not in self.settings.formats:
            return Skip("not-chosen", f"the format {case.format} is not chosen")
        if lacking := sorted({case.format, *case.needs} - self.hello.formats):
            return Skip("not-declared", f"the format {lacking[0]} is not declared", lacking[0])
        return None

    def _run_op(self, case: Case, op: str) -> CaseResult:
        try:
            for format in (case.format, *sorted(case.needs)):
                for needed in case.ops if case.procedure else (op,):
                    self._require_probe(case, format, needed)
            attempt = _Attempt(case.procedure(self)) if case.procedure else self._attempt(case, op)
            # Without the control, neither a right refusal nor a wrong one says anything about this trait.
            if attempt.refused and (not attempt.finding or attempt.finding.kind == "result"):
                self._require_control(case, op)
        except Skip as skip:
            return _skipped(case, skip)
        return self._result(case, op, attempt)

    def _require_probe(self, case: Case, format: str, op: str) -> None:
        probe = self._probes.get((format, op))
        if probe is None or (attempt := self._attempt(probe, op)).opened:
            return
        # An extractor that was given no --formats claimed none, so a refusal only tells what it lacks.
        unclaimed = self.settings.extractor is not None and not self.settings.formats and attempt.refused
        if case is not probe or unclaimed:
            raise Skip("probe", f"the plainest {format} file did not open")

    def _require_control(self, case: Case, op: str) -> None:
        control = control_of(case, op, self._cases, self._probes)
        if control and not self._attempt(control, op).opened:
            raise Skip("control", f"it was refused, but so was its harmless control case {control.id}")

    def _attempt(self, case: Case, op: str) -> _Attempt:
        if (case.id, op) not in self._attempts:
            trial = self._trial(case)
            outcomes = trial.expect.outcomes(op)
            self.context.require_room(trial, outcomes)
            seen = self._observer.measure(op, trial, case.input_name(trial))
            if case.probe and seen.answer.result == OK:
                self._observer.calibrate(seen)
            finding = worst(judge(case.requirement, op, trial, seen))
            if seen.answer.result == OK and not finding and Outcome(OK) in outcomes:
                raise Skip("not-applicable", "it was not refused, so there were no leftovers to look for")
            words = (
                describe_sent(case, trial, self.context),
                describe_expected(outcomes),
                describe_observed(seen),
            )
            log = seen.answer.log if finding else ""
            self._attempts[case.id, op] = _Attempt(finding, seen.answer.result, *words, log)
        return self._attempts[case.id, op]

    def _build(self, case: Case) -> Trial:
        assert case.build
        return case.build(self.context)

    def _result(self, case: Case, op: str, attempt: _Attempt) -> CaseResult:
        finding = attempt.finding
        rule = requirements()[finding.requirement] if finding and finding.requirement else case.requirement
        result = CaseResult(case.id, rule.id, rule.level, "pass", format=case.format, op=op)
        result = replace(result, sent=attempt.sent, expected=attempt.expected, observed=attempt.observed)
        if finding is None:
            return result
        answered = f"={attempt.result}" if finding.kind == "result" and attempt.result else ""
        return replace(
            result,
            verdict="fail" if rule.level == "MUST" or self.settings.strict else "warn",
            kind=finding.kind,
            detail=finding.detail,
            log=attempt.log,
            ways=[f"{rule.id} {finding.kind}{answered} in {op}"],
            store=self.context.store,
        )


def _skipped(case: Case, skip: Skip) -> CaseResult:
    result = CaseResult(case.id, case.requirement.id, case.requirement.level, "skip", format=case.format)
    return replace(result, detail=str(skip), skip_reason=skip.reason, lacking=skip.lacking)
