"""A finished run, and its JSON form."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Final, get_args

from ..baseline.gate import Change
from ..errors import UsageError
from ..protocol import FORMATS
from ..requirements import Requirement, requirements
from ..result import CaseResult, Verdict

SCHEMA: Final = 1
_LARGEST: Final = 64 * 2**20
_KINDS_WORST_FIRST: Final = (
    *("escape", "content", "crash", "memory", "disk", "timeout", "protocol", "result", "leftover"),
)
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
            if result.verdict == "skip" and result.detail.endswith(" is not declared"):
                lacking.add(result.detail.split()[-4])
                reasons[""] += 1
            elif result.verdict == "skip":
                twin = "its valid twin" in result.detail
                reasons["refused, but so was the valid twin" if twin else result.detail] += 1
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
        document = {
            "schema": SCHEMA,
            "implementation": {"name": self.name, "version": self.version},
            "command": self.command,
            "passed": self.passed,
            "notices": list(self.notices),
            "baseline": self.baseline and {"file": self.baseline, "changes": list(map(asdict, self.changes))},
            "cases": [asdict(result) for result in self.cases],
        }
        return json.dumps(document, indent=1) + "\n"


def read_cases(path: Path) -> Report:
    """A saved report's implementation and verdicts, which is what a comparison needs."""
    with path.open("rb") as file:
        data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise UsageError(f"{path} is over {_LARGEST >> 20} MiB, so it is no report")
    try:
        document = json.loads(data)
        if document["schema"] != SCHEMA:
            raise UsageError(f"{path} has another schema than {SCHEMA}, which this Packproof reads")
        named = document["implementation"]
        cases = [_case(fields) for fields in document["cases"]]
        return Report(str(named["name"]), str(named["version"]), str(document["command"]), cases)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UsageError(f"{path} is not a report from packproof check --json: {problem}") from None


def _case(fields: dict[str, Any]) -> CaseResult:
    if fields["verdict"] not in get_args(Verdict) or fields["level"] not in ("MUST", "SHOULD"):
        raise ValueError(f"the case {fields['id']} has an unknown verdict or level")
    id, requirement, detail, format = (str(fields[key]) for key in ("id", "requirement", "detail", "format"))
    kind = fields["kind"] if fields["kind"] in _KINDS_WORST_FIRST else None
    return CaseResult(id, requirement, fields["level"], fields["verdict"], kind, detail, format)


def severity(result: CaseResult) -> tuple[str, int, str]:
    return result.level, _KINDS_WORST_FIRST.index(result.kind or "leftover"), result.id


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
