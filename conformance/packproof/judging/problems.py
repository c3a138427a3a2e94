"""Groups failures by their likely cause. The causes, and the advice on each, are data beside the
requirements.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Final, get_args

from packproof.model.advice import Cause, Seriousness, Sign, causes, question_for
from packproof.model.requirements import requirements
from packproof.model.results import BUDGET_KINDS, CaseResult, Verdict

_SEVERITIES: Final = get_args(Seriousness)
_BY_KIND: Final[dict[str, Seriousness]] = {"escape": "critical", "result": "medium", "leftover": "low"}


@dataclass(frozen=True)
class Problem:
    id: str
    title: str
    severity: Seriousness
    cwe: str | None
    advice: str
    cases: Sequence[str]
    """The simplest comes first, and is the example."""
    verdict: Verdict = "fail"
    """The worst of its cases'."""
    requirements: Sequence[str] = ()
    question: str = ""
    """The line of the scorecard that it counts against."""

    @property
    def cause(self) -> Cause | None:
        return causes().get(self.id.partition(":")[0])


def problems_in(results: Iterable[CaseResult]) -> list[Problem]:
    """Worst first. A failure that no cause explains stands under its requirement, with those of its kind."""
    failures = [result for result in results if result.kind]
    failed = [text for result in failures for text in (result.id, f"{result.id} {result.kind}")]
    present = cache(lambda pattern: any(map(re.compile(pattern).search, failed)))
    keyed = sorted(((_key(result, present), result) for result in failures), key=lambda pair: pair[0])
    found = [
        _problem(id, [result for _, result in pairs]) for id, pairs in groupby(keyed, lambda pair: pair[0])
    ]
    return ranked(found)


def ranked(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(
        problems,
        key=lambda p: (get_args(Verdict).index(p.verdict), _SEVERITIES.index(p.severity), -len(p.cases)),
    )


def _key(result: CaseResult, present: Callable[[str], bool]) -> str:
    for cause in causes().values():
        if any(_fits(sign, result, present) for sign in cause.signs):
            return f"{cause.id}:{_crash_words(result)}" if cause.split_by_crash else cause.id
    return f"{result.requirement.lower()}-{'budget' if result.kind in BUDGET_KINDS else result.kind}"


def _fits(sign: Sign, result: CaseResult, present: Callable[[str], bool]) -> bool:
    return (
        (not sign.kinds or result.kind in sign.kinds)
        and (not sign.requirements or result.requirement in sign.requirements)
        and bool(re.search(sign.cases, result.id) and re.search(sign.says, result.detail + result.log))
        and (not sign.with_failed or present(sign.with_failed))
        and not (sign.unless_failed and present(sign.unless_failed))
    )


def _crash_words(result: CaseResult) -> str:
    """The name of the exception or the signal."""
    found = re.findall(
        r"\b\w*(?:Error|Exception)\b|\bSIG[A-Z]+|\bpanic|\berror(?=:)", f"{result.detail}\n{result.log}"
    )
    return str(found[0]) if found else "exit"


def _problem(id: str, results: list[CaseResult]) -> Problem:
    cause = causes().get(id.partition(":")[0])

    def simplicity(result: CaseResult) -> tuple[object, ...]:
        is_example = cause is not None and bool(re.search(cause.example, result.id))
        return (
            get_args(Verdict).index(result.verdict),
            not is_example,
            result.id.count("."),
            len(result.id),
            result.id,
        )

    results.sort(key=simplicity)
    first, rules = results[0], list(dict.fromkeys(result.requirement for result in results))
    cases = [result.id for result in results]
    if cause:
        title = cause.title + (f" ({id.partition(':')[2]})" if cause.split_by_crash else "")
        advice = "\n\n".join(filter(None, (cause.what, cause.fix, cause.trap)))
        return Problem(
            id, title, cause.severity, cause.cwe, advice, cases, first.verdict, rules, cause.question
        )
    # A report from another release may cite a requirement that this one lacks.
    rule = requirements().get(first.requirement)
    cwe = next(
        (source.upper() for source in (rule.sources if rule else ()) if source.startswith("cwe-")), None
    )
    severity = "low" if first.level == "SHOULD" else _BY_KIND.get(str(first.kind), "high")
    title, advice = f"Not met: {rule.title}" if rule else first.requirement, rule.text if rule else ""
    return Problem(
        id, title, severity, cwe, advice, cases, first.verdict, rules, question_for(first.requirement)
    )
