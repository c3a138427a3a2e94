"""Draw several JSON reports as one matrix."""

import argparse
from collections import Counter
from pathlib import Path

from packproof.errors import UsageError
from packproof.reports.html import render_comparison
from packproof.reports.report import Report
from packproof.text import counted, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", nargs="+", type=Path, metavar="REPORT.json", help="from check --json")
    parser.add_argument("--html", type=Path, required=True, metavar="FILE", help="the page to write")


def run(arguments: argparse.Namespace) -> int:
    paths: list[Path] = arguments.reports
    if arguments.html.resolve() in {path.resolve() for path in paths}:
        raise UsageError(f"{arguments.html} is one of the reports; give the page a name of its own")
    reports = [Report.load(path) for path in paths]
    titles = Counter(report.title for report in reports)
    labels = [
        report.title if titles[report.title] == 1 else f"{report.title} ({path})"
        for report, path in zip(reports, paths, strict=True)
    ]
    arguments.html.write_text(render_comparison(reports, labels), encoding="utf-8")
    print(printable(f"Wrote {arguments.html}, with {counted(len(reports), 'report')}."))
    return 0
