"""A short summary for a CI job's page. It stays far below the 1 MiB that GitHub allows."""

import re
from collections.abc import Iterator, Sequence

from packproof.model.results import CaseResult
from packproof.text import counted, printable, shortened

from .facts import local
from .report import Report

_VERDICTS = ("pass", "fail", "warn", "known", "skip")
_LISTED = 10


def render(report: Report) -> str:
    return "\n".join(_lines(report)) + "\n"


def code(text: str) -> str:
    """A code span is the one place where no renderer makes a link, a mention or an emoji of text."""
    text = printable(shortened(text, 400)).strip() or "?"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _lines(report: Report) -> Iterator[str]:
    yield f"## Packproof {'passed' if report.passed else 'failed'}: {code(report.title)}"
    yield from ("", f"{report.summary}.", "")
    yield "| format | " + " | ".join(_VERDICTS) + " |"
    yield "|---|" + "--:|" * len(_VERDICTS)
    for format, counts in report.by_format.items():
        yield f"| {format} | " + " | ".join(str(counts[verdict]) for verdict in _VERDICTS) + " |"
    for title, changes in report.grouped_changes().items():
        yield from ("", f"### Baseline: {title.lower()} ({len(changes)})", "")
        yield from _some([f"{code(change.id)} {code(change.difference)}" for change in changes])
    if report.changes:
        yield from ("", "If that is as it should be, run again with `--update-baseline` and commit the file.")
    for requirement, results in report.grouped("fail"):
        yield from ("", f"### {requirement.id} ({requirement.level}) {requirement.title}", "")
        yield from _some([_failure(result) for result in results])
    for verdict, heading in (("warn", "Warnings"), ("known", "Known failures")):
        if groups := report.grouped(verdict):
            yield from ("", f"### {heading}", "")
            yield from (f"- {rule.id} {rule.title}: {counted(len(found), 'case')}" for rule, found in groups)
    if report.skips:
        yield from ("", "### Skipped", "")
        yield from _some([f"{count}: {code(reason)}" for reason, count in report.skips])
    for notice in report.notes:
        yield from ("", f"Note: {code(notice)}")
    yield from ("", f"To repeat one case: {code(f'{report.command} -k CASE')}")


def _failure(result: CaseResult) -> str:
    return f"{code(result.id)} ({result.kind}) {code(local(result, result.detail))}"


def _some(items: Sequence[str]) -> Iterator[str]:
    yield from (f"- {item}" for item in items[:_LISTED])
    if len(items) > _LISTED:
        yield f"- and {len(items) - _LISTED} more"
