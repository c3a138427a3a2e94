"""Run the suite on the reference, or on your implementation."""

import argparse
import shlex
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Final

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from packproof import baseline
from packproof.cases.regressions import cases_for
from packproof.errors import UsageError
from packproof.model.context import Context
from packproof.model.protocol import Hello
from packproof.plugin.standalone import run_suite
from packproof.reports import html, junit, markdown, terminal
from packproof.reports.report import Report
from packproof.runner.session import Session
from packproof.runner.settings import Settings
from packproof.text import counted, printable

from . import implementation_flags
from .options import whole_number

_REPORTS: Final = {
    "json": "every verdict, for programs and for packproof compare",
    "junit": "JUnit XML",
    "markdown": "a summary for a CI job's page",
    "html": "one page, with the failing inputs to download",
}


def configure(parser: argparse.ArgumentParser) -> None:
    implementation_flags.add_arguments(parser)
    run = parser.add_argument_group("the run")
    run.add_argument(
        "-k", default="", metavar="EXPR", help="one case id, or a pytest expression over ids and requirements"
    )
    run.add_argument("-n", type=whole_number, default=1, metavar="N", help="run N cases at a time")
    run.add_argument("--strict", action=argparse.BooleanOptionalAction, help="fail on a SHOULD too")
    run.add_argument("--full", action=argparse.BooleanOptionalAction, help="add cases that write a gigabyte")
    run.add_argument("--regressions", metavar="DIR", help="add a case for each finding of packproof fuzz")
    gate = parser.add_argument_group("known failures")
    gate.add_argument("--baseline", metavar="FILE", help="fail only where the run departs from this file")
    gate.add_argument("--update-baseline", action="store_true", help="record this run's cases in it")
    output = parser.add_argument_group("reports")
    output.add_argument("-v", "--verbose", action="store_true", help="show every finding in full")
    for name, meaning in _REPORTS.items():
        output.add_argument(f"--{name}", type=Path, metavar="FILE", help=meaning)


def run(arguments: argparse.Namespace) -> int:
    settings = implementation_flags.settings_from(arguments)
    config_file = implementation_flags.config_file(arguments)
    outputs: dict[str, Path] = {name: path for name in _REPORTS if (path := getattr(arguments, name))}
    _check_paths(outputs, settings.baseline, config_file, arguments.update_baseline)
    cases, recorded = cases_for(settings), None
    if settings.baseline is not None:
        recorded = baseline.load(Path(settings.baseline), missing_ok=arguments.update_baseline)
    console = Console(file=sys.stdout, highlight=False)
    if config_file:
        console.print(Text(printable(f"Settings from {config_file}"), "dim"), soft_wrap=True)
    report, hello, context = _check(replace(settings, baseline=None), arguments.k, arguments.n, console)
    if config_file or arguments.no_config:  # The command spells out every setting.
        report = replace(report, command=f"{report.command} --no-config")
    if recorded:
        report = _gated(report, baseline.Gate(recorded, hello, settings, cases), arguments, console)
    renderers: dict[str, Callable[[], str]] = {
        "json": report.to_json,
        "junit": lambda: junit.render(report),
        "markdown": lambda: markdown.render(report),
        "html": lambda: html.render(report, cases, context),
    }
    for name, path in outputs.items():
        path.write_text(renderers[name](), encoding="utf-8")
    terminal.show(report, console, verbose=arguments.verbose)
    return 0 if report.passed else 1


def _check_paths(outputs: dict[str, Path], recorded: str | None, config: Path | None, update: bool) -> None:
    """A slip here should not cost a run, or a file that people wrote."""
    if update and recorded is None:
        raise UsageError("--update-baseline needs --baseline FILE")
    taken = {Path(path).resolve() for path in (recorded, config) if path}
    for path in outputs.values():
        if path.resolve() in taken:
            raise UsageError(f"{path} is named twice; give each report a file of its own")
        taken.add(path.resolve())
    for path in [*outputs.values(), *([Path(recorded or "")] if update else [])]:
        if path.is_dir() or not path.absolute().parent.is_dir():
            problem = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise UsageError(f"cannot write {path}: {problem}")


def _gated(report: Report, gate: baseline.Gate, arguments: argparse.Namespace, console: Console) -> Report:
    file, narrowed = str(gate.settings.baseline), bool(arguments.k)
    if arguments.update_baseline:
        fresh, made = gate.updated(report.cases, narrowed=narrowed)
        if made:
            baseline.save(fresh, Path(file))
        lines = [f"Wrote {file}: {counted(len(made), 'line')} changed" if made else f"{file} is up to date"]
        lines += [
            f"  removed {change.id}, with its comment: {comment}"
            for change in made
            if change.now is None and (comment := gate.baseline.comment(change.id))
        ]
        for line in lines:
            console.print(Text(printable(line)), soft_wrap=True)
        gate = replace(gate, baseline=fresh)
    cases, changes = gate.applied(report.cases, narrowed=narrowed)
    return replace(report, cases=cases, baseline=file, changes=changes)


def _check(settings: Settings, keyword: str, workers: int, console: Console) -> tuple[Report, Hello, Context]:
    with Session(settings, cases_for(settings)) as session:
        hello, context, notices = session.hello, session.context, session.probe()
    console.print(Text(printable(f"Checking {hello.name} {hello.version}".strip()), "bold"))
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)
        results = run_suite(
            settings, keyword, workers, lambda done, total: bar.update(task, completed=done, total=total)
        )
    if all(result.verdict == "skip" for result in results):
        reason = (
            f"every case was skipped, the first because {results[0].detail}" if results else "no case matches"
        )
        raise UsageError(f"nothing ran: {reason}")
    if settings.extractor is not None and not settings.refuse_exit:
        notices.append(
            "An uncaught exception looks like a refusal until --refuse-exit lists the statuses that mean one."
        )
    if keyword:
        notices.append(f"Only the cases that match -k {shlex.quote(keyword)} were run.")
    command = f"packproof check {implementation_flags.flags_for(settings)}".strip()
    return Report(hello.name, hello.version, command, results, notices), hello, context
