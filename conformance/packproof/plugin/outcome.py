"""Runs one case, and adds to its result what a baseline and a report need to know."""

import re
from dataclasses import replace

from ..case import Case
from ..protocol import CONFIGURABLE, OK, REFUSALS, REFUSED
from ..result import CaseResult
from ..runner.session import Session

_FAILING = ("fail", "warn")


def run_case(session: Session, case: Case) -> CaseResult:
    result = session.run(case)
    # A limit that the implementation does not take was never sent to it.
    sent = re.sub(
        r", (entries|entry_bytes|total_bytes) limit \d+",
        lambda limit: limit[0] if session.hello.limits.get(limit[1]) == CONFIGURABLE else "",
        result.sent,
    )
    if result.verdict not in _FAILING:
        return replace(result, sent=sent)
    # Only the worst operation is reported, and a known failure there must not hide a new one in another.
    others = [] if case.procedure else [op for op in case.ops if op != result.op]
    each = [result, *(session.run(replace(case, ops=(op,))) for op in others)]
    ways = [_way(one) for one in each if one.verdict in _FAILING and one.level == result.level]
    return replace(result, sent=sent, ways=tuple(sorted(ways)), store=session.site.store)


def _way(result: CaseResult) -> str:
    """How it failed, in words that are the same in every run."""
    answer = result.observed.partition(" ")[0]
    answered = f"={answer}" if result.kind == "result" and answer in (OK, REFUSED, *REFUSALS) else ""
    return f"{result.requirement} {result.kind}{answered} in {result.op}"
