"""What every form of report says about one failure. All of it is printable, and none of it is markup."""

from packproof.cases.catalogue import all_cases
from packproof.model.results import CaseResult
from packproof.text import printable

_LOG_LINES = 4


def headline(result: CaseResult) -> str:
    return printable(f"{result.id} [{result.kind}] {result.detail}")


def why(result: CaseResult) -> str:
    return all_cases()[result.id].why if result.id in all_cases() else ""


def local(result: CaseResult, text: str) -> str:
    """`text` without the long way to the yard, which is gone by the time that anyone reads this."""
    work = result.store.rpartition("/")[0]
    return text.replace(f"{work}/", "") if work else text


def facts(result: CaseResult) -> list[tuple[str, str]]:
    # The log's own last line names an exception; the frames above it would read as our traceback.
    log = result.log.splitlines()[-1 if "Traceback" in result.log else -_LOG_LINES :]
    found = [
        ("why", why(result)),
        ("sent", result.sent and f"{result.sent}, to {result.op}"),
        ("expected", result.expected),
        ("happened", "" if result.observed == result.detail else result.observed),
        ("all ways", ", ".join(result.ways) if len(result.ways) > 1 else ""),
        *(("log", line) for line in log),
    ]
    return [(label, printable(local(result, text))) for label, text in found if text.strip()]


def failure_lines(result: CaseResult) -> list[str]:
    """One failure as plain lines. The first is its headline."""
    return [headline(result), *(f"  {label:<9}{text}" for label, text in facts(result))]
