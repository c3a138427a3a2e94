"""The run as a person reads it. What matters most comes last, where the eye lands."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from packproof.baseline.gate import Change
from packproof.model.results import CaseResult
from packproof.text import counted, printable

from .facts import failure_lines
from .report import Report

_STYLES = {"pass": "green", "fail": "bold red", "warn": "yellow", "known": "cyan", "skip": "dim"}
_IN_FULL = 3
_CHANGES_SHOWN = 20


def show(report: Report, console: Console, *, verbose: bool = False) -> None:
    verbose = verbose or len(report.cases) == 1
    for verdict in ("known", "warn", "fail"):
        if verbose or verdict == "fail":
            _show_in_full(report, verdict, console, verbose)
        else:
            _show_in_brief(report, verdict, console)
    for title, changes in report.grouped_changes().items():
        _say(console, f"BASELINE {title}: {len(changes)}", "bold red", gap=True)
        _show_changes(changes, console, verbose)
    if report.changes:
        _say(console, "If that is as it should be, run again with --update-baseline.", gap=True)
    console.print()
    for reason, count in report.skips:
        _say(console, f"Skipped {count}: {reason}", "dim")
    for notice in report.notices:
        _say(console, f"Note: {notice}")
    if report.skips or report.notices:
        console.print()
    console.print(_table(report))
    outcome = ("PASSED", "bold green") if report.passed else ("FAILED", "bold red")
    console.print(Text.assemble("\n", outcome, f"  {report.summary}"), soft_wrap=True)


def _show_changes(changes: Sequence[Change], console: Console, verbose: bool) -> None:
    shown = changes if verbose else changes[:_CHANGES_SHOWN]
    for change in shown:
        _say(console, f"  {change.id}  {change.difference}")
    if len(shown) < len(changes):
        _say(console, f"  and {len(changes) - len(shown)} more (-v shows them)", "dim")


def _say(console: Console, line: str, style: str = "", *, gap: bool = False) -> None:
    console.print(Text("\n" * gap + printable(line), style), soft_wrap=True)


def _table(report: Report) -> Table:
    verdicts = [verdict for verdict in _STYLES if verdict != "known" or report.counts["known"]]
    table = Table("format", box=None, header_style="bold", pad_edge=False)
    for verdict in verdicts:
        table.add_column(verdict, justify="right")
    for format, counts in report.by_format.items():
        table.add_row(format, *(Text(str(counts[v]), _STYLES[v] if counts[v] else "dim") for v in verdicts))
    return table


def _show_in_brief(report: Report, verdict: str, console: Console) -> None:
    groups = report.grouped(verdict)
    if groups:
        meaning = "These are in the baseline" if verdict == "known" else "These SHOULDs do not fail the run"
        _say(console, f"{meaning}. To see them in full, add -v, or -v -k {groups[0][0].id}.", "dim", gap=True)
    for requirement, results in groups:
        cases = counted(len(results), "case") if results[1:] else results[0].id
        _say(console, f"{verdict.upper()} {requirement.id} {requirement.title}: {cases}", _STYLES[verdict])


def _show_in_full(report: Report, verdict: str, console: Console, verbose: bool) -> None:
    for requirement, results in report.grouped(verdict):
        heading = f"{verdict.upper()} {requirement.id} ({requirement.level}) {requirement.title}"
        _say(console, f"{heading}: {counted(len(results), 'case')}", _STYLES[verdict], gap=True)
        in_full = len(results) if verbose else _IN_FULL
        for result in results[:in_full]:
            _show_result(result, report.command, console)
        if rest := [result.id for result in results[in_full:]]:
            listed = "also (-v shows them): " + ", ".join(rest)
            for line in textwrap.wrap(listed, max(console.width - 2, 60), break_on_hyphens=False):
                _say(console, f"  {line}", "dim")


def _show_result(result: CaseResult, command: str, console: Console) -> None:
    headline, *facts = failure_lines(result)
    _say(console, f"  {headline}", "bold")
    for fact in [*facts, f"  repeat   {command} -k {result.id}"]:
        _say(console, f"  {fact}")
