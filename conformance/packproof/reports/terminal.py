"""The run as a person reads it: a table, then what to mend, worst first."""

from collections import Counter

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..case import all_cases
from ..protocol import FORMATS
from ..result import CaseResult
from ..text import printable
from .report import Report

_STYLES = {"pass": "green", "fail": "bold red", "warn": "yellow", "known": "cyan", "skip": "dim"}
_LOG_LINES = 4


def failure_lines(result: CaseResult) -> list[str]:
    """One failure as plain, printable lines. The first is its headline."""
    case = all_cases().get(result.id)
    # The log's own last line names an exception; the frames above it would read as our traceback.
    log = result.log.splitlines()[
        -1 if "Traceback" in result.log or result.kind == "crash" else -_LOG_LINES :
    ]
    facts = [
        ("why", case.why if case else ""),
        ("sent", result.sent and f"{result.sent}, to {result.op}"),
        ("expected", result.expected),
        ("happened", result.observed),
        *(("log", line) for line in log),
    ]
    lines = [f"{result.id} [{result.kind}] {result.detail}"]
    return [printable(line) for line in lines + [f"  {label:<9}{text}" for label, text in facts if text]]


def show(report: Report, console: Console, *, verbose: bool = False) -> None:
    console.print(_table(report))
    for verdict in ("fail", "warn"):
        _show_group(report, verdict, console, verbose or len(report.cases) == 1)
    console.print()
    for reason, count in Counter(
        _reason(result) for result in report.cases if result.verdict == "skip"
    ).most_common():
        console.print(Text(printable(f"Skipped {count}: {reason}"), "dim"))
    for notice in report.notices:
        console.print(Text(printable(f"Note: {notice}")), soft_wrap=True)
    counts = report.counts
    summary = (
        f"{counts['pass']} passed, {counts['fail']} failed, {counts['warn']} warned, {counts['skip']} skipped"
    )
    summary += f", {counts['known']} known" if counts["known"] else ""
    outcome = ("PASSED", "bold green") if report.passed else ("FAILED", "bold red")
    console.print(Text.assemble(outcome, f"  {summary}"))


def _reason(result: CaseResult) -> str:
    return "refused, but so was the valid twin" if "its valid twin" in result.detail else result.detail


def _table(report: Report) -> Table:
    verdicts = [verdict for verdict in _STYLES if verdict != "known" or report.counts["known"]]
    table = Table("format", box=None, header_style="bold", pad_edge=False)
    for verdict in verdicts:
        table.add_column(verdict, justify="right")
    for format in FORMATS:
        counts: Counter[str] = Counter(result.verdict for result in report.cases if result.format == format)
        if counts.keys() - {"skip"}:
            table.add_row(
                format, *(Text(str(counts[v]), _STYLES[v] if counts[v] else "dim") for v in verdicts)
            )
    return table


def _show_group(report: Report, verdict: str, console: Console, verbose: bool) -> None:
    for requirement, results in report.grouped(verdict):
        heading = f"\n{verdict.upper()} {requirement.id} ({requirement.level}) {requirement.title}"
        console.print(Text.assemble((heading, _STYLES[verdict]), f": {len(results)}"))
        in_full = len(results) if verbose or verdict == "fail" else 1
        for result in results[:in_full]:
            headline, *facts = failure_lines(result)
            console.print(Text(f"  {headline}", "bold"), soft_wrap=True)
            for fact in facts:
                console.print(Text(f"  {fact}"), soft_wrap=True)
            console.print(Text(printable(f"    repeat   {report.command} -k {result.id}")), soft_wrap=True)
        if rest := results[in_full:]:
            console.print(
                Padding(
                    Text("also (-v shows them): " + ", ".join(r.id for r in rest), "dim"),
                    (0, 0, 0, 2),
                    expand=False,
                )
            )
