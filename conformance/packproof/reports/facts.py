"""What every form of report says about one failure. All of it is printable, and none of it is markup."""

from packproof.cases.catalogue import all_cases
from packproof.judging.problems import Problem
from packproof.model.results import CaseResult
from packproof.text import counted, printable

_LOG_LINES = 4


def headline(result: CaseResult) -> str:
    return printable(f"{result.id} [{result.kind}] {local(result, result.detail)}")


def why(result: CaseResult) -> str:
    return all_cases()[result.id].why if result.id in all_cases() else ""


def local(result: CaseResult, text: str) -> str:
    """`text` without the long way to the work folder, which is gone by the time that anyone reads this."""
    home = result.store.rpartition("/")[0]
    return text.replace(f"{home}/", ".../") if home else text


def facts(result: CaseResult) -> list[tuple[str, list[str]]]:
    """Each label with its lines."""
    # The log's own last line names an exception; the frames above it would read as our traceback.
    log = result.log.splitlines()[-1 if "Traceback" in result.log else -_LOG_LINES :]
    found = {
        "why": [why(result)],
        "sent": [result.sent and f"{result.sent}, to {result.op}"],
        "entries": result.entries,
        "differs": result.differences,
        "expected": [result.expected],
        "happened": ["" if result.observed == result.detail else result.observed],
        "files": result.files,
        "also": [*result.ways, *result.lesser_ways] if result.ways[1:] or result.lesser_ways else [],
        "saved": [result.saved],
        "log": log,
    }
    lines = {
        label: [printable(local(result, text)) for text in texts if text.strip()]
        for label, texts in found.items()
    }
    return [(label, texts) for label, texts in lines.items() if texts]


def failure_lines(result: CaseResult) -> list[str]:
    """One failure as plain lines. The first is its headline."""
    # A CI service may take a line that starts with an implementation's own words for a command.
    rest = [
        f"  {'|' if index else label:<9}{text}"
        for label, texts in facts(result)
        for index, text in enumerate(texts)
    ]
    return [headline(result), *rest]


def tags(problem: Problem) -> str:
    count = counted(len(problem.cases), "case")
    if 0 < problem.warnings < len(problem.cases):
        count += f", of which {problem.warnings} only warned"
    return ", ".join(filter(None, [problem.cwe, *problem.requirements[:4], count]))


def advice(problem: Problem) -> list[tuple[str, str]]:
    cause = problem.cause
    parts = {"Cause": cause.what, "Fix": cause.fix, "Trap": cause.trap} if cause else {"Rule": problem.advice}
    return [(label, text) for label, text in parts.items() if text]
