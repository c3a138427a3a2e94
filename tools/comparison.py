"""Installs and checks well-known unpackers, and rewrites the table in docs/comparison.md.

It exits with 1 if the page and a report disagree on what fails, or if a report takes two of the page's
causes for one problem.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from packproof.reports.report import Report

TOOLS = Path(__file__).resolve().parent
sys.path += [str(TOOLS / "comparison_tools"), str(TOOLS / "published_bugs")]
from compared import UNPACKERS, Unpacker  # noqa: E402
from installers import CouldNotRun  # noqa: E402

PAGE = TOOLS.parent / "docs" / "comparison.md"
HEADER = (
    "| Name | Tool | Formats | Pass | Warn | Fail | Problems that fail, worst first |\n"
    "|---|---|---|--:|--:|--:|---|\n"
)
CASE_ID = re.compile(r"`((?:tar|gzip|zip|aes|zipcrypto|openpgp)(?:\.[a-z0-9-]+){2,})`")
# These tools leave limits to their caller, so the other bombs could only warn.
CASES = "not bomb or many-headers or folder-with-data"


def check(tool: Unpacker, report: Path, cache: Path) -> None:
    plug = tool.install(tool, cache)
    command = [
        sys.executable,
        "-m",
        "packproof",
        "check",
        "--no-config",
        "--sandbox",
        *plug.flags,
        "-k",
        CASES,
    ]
    command += ["--profile", "archiver", "--generated", str(tool.generated), "--json", str(report)]
    # Run from the cache, since Node would prefer the packages in the checkout's node_modules.
    done = subprocess.run(command, cwd=tool.folder(cache), env=plug.environment, stdout=subprocess.DEVNULL)
    if done.returncode not in (0, 1):
        raise CouldNotRun(f"packproof exited {done.returncode}")


def causes(page: str, name: str) -> list[set[str]]:
    """The cases of each point, in the sections whose heading has this name."""
    sections = [section for section in page.split("\n#") if f"`{name}`" in section.partition("\n")[0]]
    points = (point for section in sections for point in section.split("\n- "))
    return [cases for point in points if (cases := set(CASE_ID.findall(point)))]


def withheld(page: str, name: str, report: Report) -> set[str]:
    """An escape or a smuggled entry may be news to the tool's makers, so it waits to be written in."""
    misread = {id for problem in report.problems if problem.cwe == "CWE-436" for id in problem.cases}
    failed = (result for result in report.cases if result.verdict == "fail")
    return {r.id for r in failed if r.kind == "escape" or r.id in misread}.difference(*causes(page, name))


def without(ids: set[str], report: Report) -> Report:
    return replace(report, cases=[result for result in report.cases if result.id not in ids])


def row(name: str, report: Report) -> str:
    problems = ", ".join(f"`{problem.id}`" for problem in report.problems if problem.verdict == "fail")
    counts = (report.counts[verdict] for verdict in ("pass", "warn", "fail"))
    cells = (f"`{name}`", report.title, ", ".join(sorted(report.formats)), *counts, problems or "none")
    return f"| {' | '.join(map(str, cells))} |\n"


def with_rows(page: str, rows: Mapping[str, str]) -> str:
    """Rows of tools that were not checked this time stay as they are."""
    before, _, rest = page.partition(HEADER)
    table = list(takewhile(lambda line: line.startswith("|"), rest.splitlines(keepends=True)))
    rows = {line.split("`")[1]: line for line in table} | dict(rows)
    after = rest.removeprefix("".join(table))
    return before + HEADER + "".join(rows[name] for name in UNPACKERS if name in rows) + after


def mismatches(page: str, name: str, report: Report) -> Iterator[str]:
    named = causes(page, name)
    failed = {result.id for result in report.cases if result.verdict == "fail"}
    for id in sorted(set().union(*named) - failed):
        yield f"{name} does not fail {id}, which the page explains"
    for id in sorted(failed.difference(*named)):
        yield f"{name} fails {id}, which the page does not explain"
    for problem in report.problems:
        if sum(not cases.isdisjoint(problem.cases) for cases in named) > 1:
            yield f"{name}'s problem {problem.id} joins causes that the page keeps apart"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(UNPACKERS)}")
    parser.add_argument("--reports", type=Path, default=Path("dist/comparison"), metavar="DIR")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("dist/unpackers"),
        metavar="DIR",
        help="where releases are installed",
    )
    parser.add_argument("--reuse", action="store_true", help="keep the JSON reports that are already there")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in UNPACKERS]:
        parser.error(f"there is no unpacker {unknown[0]}; choose from {', '.join(UNPACKERS)}")
    arguments.reports.mkdir(parents=True, exist_ok=True)
    faults = []
    for name in arguments.names or UNPACKERS:
        path = arguments.reports.resolve() / f"{name}.json"
        try:
            if not (arguments.reuse and path.exists() and path.stat().st_size):
                check(UNPACKERS[name], path, arguments.cache.resolve())
        except CouldNotRun as error:
            faults.append(f"{name} could not be checked: {error}")
            continue
        page, report = PAGE.read_text(encoding="utf-8"), Report.load(path)
        hidden = withheld(page, name, report)
        report = without(hidden, report)
        PAGE.write_text(with_rows(page, {name: row(name, report)}), encoding="utf-8")
        print(
            row(name, report), *(f"  withheld: {id}\n" for id in sorted(hidden)), sep="", end="", flush=True
        )
        faults += mismatches(page, name, report)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
