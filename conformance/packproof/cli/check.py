"""Run the suite on the reference, or on your implementation."""

import argparse
import sys
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from ..errors import UsageError
from ..plugin.front import run_suite
from ..reports import terminal
from ..reports.report import Report
from ..runner.session import Session
from ..settings import Settings
from ..text import printable
from . import plugging
from .options import whole_number


def configure(parser: argparse.ArgumentParser) -> None:
    plugging.add_arguments(parser)
    run = parser.add_argument_group("the run")
    run.add_argument(
        "-k", default="", metavar="EXPR", help="one case id, or a pytest expression over ids and requirements"
    )
    run.add_argument("-n", type=whole_number, default=1, metavar="N", help="run N cases at a time")
    run.add_argument("--strict", action="store_true", default=None, help="fail on a SHOULD too")
    run.add_argument("--full", action="store_true", default=None, help="add the cases that write a gigabyte")
    output = parser.add_argument_group("reports")
    output.add_argument("-v", "--verbose", action="store_true", help="show every warning in full")
    output.add_argument("--json", type=Path, metavar="FILE")


def run(arguments: argparse.Namespace) -> int:
    settings = plugging.settings_from(arguments)
    if arguments.json and not arguments.json.absolute().parent.is_dir():
        raise UsageError(f"cannot write {arguments.json}: its folder does not exist")
    console = Console(file=sys.stdout, highlight=False)
    report = _check(settings, arguments.k, arguments.n, console)
    if arguments.json:
        arguments.json.write_text(report.to_json(), encoding="utf-8")
    terminal.show(report, console, verbose=arguments.verbose)
    return 0 if report.passed else 1


def _check(settings: Settings, keyword: str, workers: int, console: Console) -> Report:
    with Session(settings) as session:
        hello, notices = session.hello, session.probe()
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
    command = f"packproof check {plugging.flags_for(settings)}".strip()
    return Report(hello.name, hello.version, command, results, notices)
