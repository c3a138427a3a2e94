"""A finished run, and its JSON form."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Final

from ..requirements import Requirement, requirements
from ..result import CaseResult

SCHEMA: Final = 1
_KINDS_WORST_FIRST: Final = (
    "escape",
    "content",
    "crash",
    "memory",
    "disk",
    "timeout",
    "protocol",
    "result",
    "leftover",
)


@dataclass(frozen=True)
class Report:
    name: str
    version: str
    command: str
    """The command that repeats the run. With `-k ID` added, it repeats one case."""
    cases: Sequence[CaseResult]
    notices: Sequence[str] = ()

    @property
    def counts(self) -> Counter[str]:
        return Counter(result.verdict for result in self.cases)

    @property
    def passed(self) -> bool:
        return not self.counts["fail"]

    def grouped(self, verdict: str) -> list[tuple[Requirement, list[CaseResult]]]:
        """The results with one verdict, by requirement, with the worst first."""
        groups: dict[str, list[CaseResult]] = {}
        for result in sorted((result for result in self.cases if result.verdict == verdict), key=_severity):
            groups.setdefault(result.requirement, []).append(result)
        return [(requirements()[number], results) for number, results in groups.items()]

    def to_json(self) -> str:
        document = {
            "schema": SCHEMA,
            "implementation": {"name": self.name, "version": self.version},
            "command": self.command,
            "passed": self.passed,
            "notices": list(self.notices),
            "cases": [asdict(result) for result in self.cases],
        }
        return json.dumps(document, indent=1) + "\n"


def _severity(result: CaseResult) -> tuple[str, int, str]:
    return result.level, _KINDS_WORST_FIRST.index(result.kind or "leftover"), result.id
