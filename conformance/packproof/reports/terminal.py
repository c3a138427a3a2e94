"""The run as a person reads it. What matters most comes last, where the eye lands."""

import textwrap
from collections.abc import Sequence

from rich.table import Table
from rich.text import Text

from packproof.baseline.gate import Change
from packproof.model.results import CaseResult
from packproof.text import counted

from .console import Terminal
from .facts import failure_lines
from .report import Report

_STYLES = {"pass": "green", "fail": "bold red", "warn": "yellow", "known": "cyan", "skip": "dim"}
_IN_FULL = 3
_CHANGES_SHOWN = 20


def show(report: Report, console: Terminal, *, verbose: bool = False) -> None:
    verbose = verbose or len(report.cases) == 1
    for verdict in ("known", "warn", "fail"):
        if verbose or verdict == "fail":
            _show_in_full(report, verdict, console, verbose)
        else:
            _show_in_brief(report, verdict, console)
    for title, changes in report.grouped_changes().items():
        console.say(f"BASELINE {title}: {len(changes)}", "bold red", gap=True)
        _show_changes(changes, console, verbose)
    if report.changes:
        console.say("If that is as it should be, run again with --update-baseline.", gap=True)
    console.print()
    for reason, count in report.skips:
        console.say(f"Skipped {count}: {reason}", "dim")
    for notice in report.notes:
        console.say(f"Note: {notice}")
    if report.skips or report.notes:
        console.print()
    console.print(_table(report))
    outcome = ("PASSED", "bold green") if report.passed else ("FAILED", "bold red")
    console.print(Text.assemble("\n", outcome, f"  {report.summary}"), soft_wrap=True)


def _show_changes(changes: Sequence[Change], console: Terminal, verbose: bool) -> None:
    shown = changes if verbose else changes[:_CHANGES_SHOWN]
    for change in shown:
        console.say(f"  {change.id}  {change.difference}")
    if len(shown) < len(changes):
        console.say(f"  and {len(changes) - len(shown)} more (-v shows them)", "dim")


def _table(report: Report) -> Table:
    verdicts = [verdict for verdict in _STYLES if verdict != "known" or report.counts["known"]]
    table = Table("format", box=None, header_style="bold", pad_edge=False)
    for verdict in verdicts:
        table.add_column(verdict, justify="right")
    for format, counts in report.by_format.items():
        table.add_row(format, *(Text(str(counts[v]), _STYLES[v] if counts[v] else "dim") for v in verdicts))
    return table


def _show_in_brief(report: Report, verdict: str, console: Terminal) -> None:
    groups = report.grouped(verdict)
    if groups:
        meaning = "These are in the baseline" if verdict == "known" else "These SHOULDs do not fail the run"
        console.say(f"{meaning}. To see them in full, add -v, or -v -k {groups[0][0].id}.", "dim", gap=True)
    for requirement, results in groups:
        cases = counted(len(results), "case") if results[1:] else results[0].id
        console.say(f"{verdict.upper()} {requirement.id} {requirement.title}: {cases}", _STYLES[verdict])


def _show_in_full(report: Report, verdict: str, console: Terminal, verbose: bool) -> None:
    for requirement, results in report.grouped(verdict):
        heading = f"{verdict.upper()} {requirement.id} ({requirement.level}) {requirement.title}"
        console.say(f"{heading}: {counted(len(results), 'case')}", _STYLES[verdict], gap=True)
        in_full = len(results) if verbose else _IN_FULL
        for result in results[:in_full]:
            _show_result(result, report.command, console)
        if rest := [result.id for result in results[in_full:]]:
            listed = "also (-v shows them): " + ", ".join(rest)
            for line in textwrap.wrap(listed, max(console.width - 2, 60), break_on_hyphens=False):
                console.say(f"  {line}", "dim")


def _show_result(result: CaseResult, command: str, console: Terminal) -> None:
    headline, *facts = failure_lines(result)
    console.say(f"  {headline}", "bold")
    for fact in [*facts, f"  repeat   {command} -k {result.id}"]:
        console.say(f"  {fact}")
