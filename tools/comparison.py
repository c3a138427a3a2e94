"""Checks well-known unpackers, and rewrites the table in docs/comparison.md.

It exits with 1 if a case that the page explains no longer fails, or if a report takes two of the page's
causes for one problem.
"""

import argparse
import json
import re
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from packproof.reports.report import Report
from packproof.runner.third_party import THIRD_PARTIES

TOOLS = Path(__file__).resolve().parent
sys.path.append(str(TOOLS / "published_bugs"))
from releases import ADAPTERS, Release, adapter_command, run  # noqa: E402

PAGE = TOOLS.parent / "docs" / "comparison.md"
HEADER = (
    "| Name | Tool | Formats | Pass | Warn | Fail | Problems that fail, worst first |\n"
    "|---|---|---|--:|--:|--:|---|\n"
)
CASE_ID = re.compile(r"`((?:tar|gzip|zip|aes|zipcrypto|openpgp)(?:\.[a-z0-9-]+){2,})`")
# These tools leave limits to their caller, so the other bombs could only warn.
CASES = "not bomb or many-headers or folder-with-data"
RELEASES = {
    "node-tar-8": (Release("npm", "tar", "8.2.3"), "tar"),
    "rust-tar": (Release("cargo", "tar", "0.4.47"), "default"),
    "rust-zip": (Release("cargo", "zip", "9.10.1"), "default"),
}
NAMES = [*THIRD_PARTIES, *RELEASES, "go-zip"]


def flags(name, cache):
    if name in THIRD_PARTIES:
        return ["--with", name]
    if name in RELEASES:
        formats = "zip" if name.endswith("zip") else "tar.gz"
        return ["--adapter", json.dumps(adapter_command(*RELEASES[name], cache)), "--formats", formats]
    run("go", "build", "-o", cache / name, ADAPTERS / "unzip.go", cwd=cache)
    command = json.dumps([str(cache / name), "{input}", "{output}"])
    return ["--extractor", command, "--formats", "zip", "--refuse-exit", "1"]


def check(name, report, cache):
    command = [sys.executable, "-m", "packproof", "check", "--no-config", *flags(name, cache), "-k", CASES]
    command += ["--profile", "archiver", "--generated", "0", "--json", report]
    if subprocess.run(command, stdout=subprocess.DEVNULL).returncode not in (0, 1):
        sys.exit(f"{name} could not be checked")


def title(name, report):
    if name in RELEASES:
        release = RELEASES[name][0]
        return f"{release.package} {release.version} ({release.registry})"
    if name == "go-zip":
        return "archive/zip of " + subprocess.check_output(["go", "env", "GOVERSION"], text=True).strip()
    return report.title


def row(name, report):
    problems = ", ".join(f"`{problem.id}`" for problem in report.problems if problem.verdict == "fail")
    counts = (report.counts[verdict] for verdict in ("pass", "warn", "fail"))
    cells = (f"`{name}`", title(name, report), ", ".join(sorted(report.formats)), *counts, problems or "none")
    return f"| {' | '.join(map(str, cells))} |\n"


def with_rows(page, rows):
    """Rows of tools that were not checked this time stay as they are."""
    before, _, rest = page.partition(HEADER)
    table = list(takewhile(lambda line: line.startswith("|"), rest.splitlines(keepends=True)))
    rows = {line.split("`")[1]: line for line in table} | rows
    after = rest.removeprefix("".join(table))
    return before + HEADER + "".join(rows[name] for name in NAMES if name in rows) + after


def causes(page, heading):
    """The cases of each point in a tool's section."""
    points = page.partition(f"\n### {heading}\n")[2].partition("\n#")[0].split("\n- ")
    return [cases for point in points if (cases := set(CASE_ID.findall(point)))]


def mismatches(page, report):
    named = causes(page, report.name)
    failed = {result.id for result in report.cases if result.verdict == "fail"}
    for id in sorted(set().union(*named) - failed):
        yield f"{report.name} does not fail {id}, which the page explains"
    for problem in report.problems:
        if sum(not cases.isdisjoint(problem.cases) for cases in named) > 1:
            yield f"{report.name}'s problem {problem.id} joins causes that the page keeps apart"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--reports", type=Path, default=Path("dist/comparison"), metavar="DIR")
    parser.add_argument("--cache", type=Path, default=Path("dist/bugs"), help="where releases are installed")
    parser.add_argument("--reuse", action="store_true", help="keep the JSON reports that are already there")
    arguments = parser.parse_args()
    for folder in (arguments.reports, arguments.cache):
        folder.mkdir(parents=True, exist_ok=True)
    reports = {}
    for name in arguments.names or NAMES:
        path = arguments.reports / f"{name}.json"
        if not (arguments.reuse and path.exists()):
            check(name, path, arguments.cache.resolve())
        reports[name] = Report.load(path)
        print(row(name, reports[name]), end="", flush=True)
    page = with_rows(PAGE.read_text(encoding="utf-8"), {name: row(name, r) for name, r in reports.items()})
    PAGE.write_text(page, encoding="utf-8")
    sys.exit("\n".join(line for report in reports.values() for line in mismatches(page, report)) or 0)


if __name__ == "__main__":
    main()
