"""A finished run, and its JSON form."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Final, Self, get_args

from packproof.baseline.gate import Change
from packproof.model.formats import FORMATS
from packproof.model.policy import Policy
from packproof.model.requirements import Requirement, requirements
from packproof.model.results import CaseResult, Kind
from packproof.text import counted

from .saved import Implementation, SavedGate, SavedReport, read_saved

_COUNTED: Final = {"pass": "passed", "fail": "failed", "warn": "warned", "skip": "skipped"}


@dataclass(frozen=True)
class Report:
    name: str
    version: str
    command: str
    """The command that repeats the run. With `-k ID` added, it repeats one case."""
    cases: Sequence[CaseResult]
    notices: Sequence[str] = ()
    baseline: str | None = None
    changes: Sequence[Change] = ()
    """Where the run departs from the baseline. Any one fails it."""
    policy: Policy = field(default_factory=Policy)
    watched: str = ""

    @property
    def notes(self) -> list[str]:
        """What every form of report says of how the run was made."""
        rules = ", ".join(f"{id} = {level}" for id, level in sorted(self.policy.rules.items()))
        judged = f"Judged under the {self.policy.profile} profile" + (
            rules and f", with these rules of your own: {rules}"
        )
        return [f"{judged}.", *filter(None, [self.watched]), *self.notices]

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def counts(self) -> Counter[str]:
        return Counter(result.verdict for result in self.cases)

    @property
    def passed(self) -> bool:
        return not self.counts["fail"] and not self.changes

    @property
    def summary(self) -> str:
        counts = self.counts
        parts = [f"{counts[verdict]} {word}" for verdict, word in _COUNTED.items()]
        parts += [f"{counts['known']} known"] if counts["known"] else []
        changed = f"; {counted(len(self.changes), 'change')} from the baseline" if self.changes else ""
        return ", ".join(parts) + changed

    @property
    def by_format(self) -> dict[str, Counter[str]]:
        """The verdicts in each format in which anything ran."""
        counts = {name: Counter[str](r.verdict for r in self.cases if r.format == name) for name in FORMATS}
        return {name: verdicts for name, verdicts in counts.items() if verdicts.keys() - {"skip"}}

    @property
    def skips(self) -> list[tuple[str, int]]:
        """The reasons for skipping, commonest first, with those that differ in one name joined."""
        reasons: Counter[str] = Counter()
        lacking = set()
        for result in self.cases:
            if result.lacking:
                lacking.add(result.lacking)
                reasons[""] += 1
            elif result.verdict == "skip":
                control = result.skip_reason == "control"
                reasons["its harmless control case did not open either" if control else result.detail] += 1
        undeclared = f"not declared: {', '.join(sorted(lacking))}"
        return [(reason or undeclared, count) for reason, count in reasons.most_common()]

    def grouped(self, verdict: str) -> list[tuple[Requirement, list[CaseResult]]]:
        """The results with one verdict, by requirement, with the worst first."""
        groups: dict[str, list[CaseResult]] = {}
        for result in sorted((result for result in self.cases if result.verdict == verdict), key=severity):
            groups.setdefault(result.requirement, []).append(result)
        return [(requirements()[number], results) for number, results in groups.items()]

    def grouped_changes(self) -> dict[str, list[Change]]:
        groups: dict[str, list[Change]] = {}
        for change in self.changes:
            groups.setdefault(change.title, []).append(change)
        return groups

    def to_json(self) -> str:
        gate = SavedGate(self.baseline, self.changes) if self.baseline else None
        named = Implementation(self.name, self.version)
        saved = SavedReport(
            1,
            named,
            self.command,
            self.passed,
            self.notices,
            gate,
            self.cases,
            self.policy.profile,
            self.policy.rules,
            self.watched,
        )
        return json.dumps(asdict(saved), indent=1) + "\n"

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_saved(path)
        named, gate = saved.implementation, saved.baseline
        file, changes = (gate.file, gate.changes) if gate else (None, ())
        return cls(
            named.name,
            named.version,
            saved.command,
            saved.cases,
            saved.notices,
            file,
            changes,
            Policy(saved.profile, saved.rules),
            saved.watched,
        )


def severity(result: CaseResult) -> tuple[str, int, str]:
    return result.level, get_args(Kind).index(result.kind or "leftover"), result.id
