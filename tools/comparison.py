"""Checks the bundled third parties, and rewrites the table in docs/comparison.md.

It exits with 1 if a tool's section there does not name exactly the cases in which it fails a MUST.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from itertools import takewhile
from pathlib import Path

from packproof.runner.third_party import THIRD_PARTIES

PAGE = Path(__file__).resolve().parent.parent / "docs" / "comparison.md"
HEADER = (
    "| `--with` | Tool | Version | Formats | Pass | Fail (MUST) | Of those, escapes | Warn (SHOULD) |\n"
    "|---|---|---|---|--:|--:|--:|--:|\n"
)
CASE_ID = re.compile(r"`((?:tar|gzip|zip|aes|zipcrypto|openpgp)(?:\.[a-z0-9-]+){2,})`")


def check(name, report, workers):
    report.unlink(missing_ok=True)
    command = [sys.executable, "-m", "packproof", "check", "--no-config", "--with", name, f"-n{workers}"]
    done = subprocess.run([*command, "--json", report], stdout=subprocess.DEVNULL)
    if done.returncode not in (0, 1) or not report.exists():
        sys.exit(f"{name} could not be checked")


def row(name, report):
    ran = [case for case in report["cases"] if case["verdict"] != "skip"]
    verdicts = Counter(case["verdict"] for case in ran)
    cells = (
        f"`{name}`",
        report["implementation"]["name"],
        report["implementation"]["version"],
        ", ".join(sorted({case["format"] for case in ran})),
        verdicts["pass"],
        verdicts["fail"],
        sum(case["kind"] == "escape" for case in ran),
        verdicts["warn"],
    )
    return f"| {' | '.join(map(str, cells))} |\n"


def with_rows(page, rows):
    """Rows of tools that were not checked this time stay as they are."""
    before, _, rest = page.partition(HEADER)
    table = list(takewhile(lambda line: line.startswith("|"), rest.splitlines(keepends=True)))
    rows = {line.split("`")[1]: line for line in table} | rows
    after = rest.removeprefix("".join(table))
    return before + HEADER + "".join(rows[name] for name in THIRD_PARTIES if name in rows) + after


def explained(page, title):
    return set(CASE_ID.findall(page.partition(f"\n### {title}\n")[2].partition("\n#")[0]))


def mismatches(page, report):
    title = report["implementation"]["name"]
    failed = {case["id"] for case in report["cases"] if case["verdict"] == "fail"}
    named = explained(page, title)
    return [
        *(f"{title} fails {id}, which the page does not explain" for id in sorted(failed - named)),
        *(f"{title} does not fail {id}, which the page explains" for id in sorted(named - failed)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--reports", type=Path, default=Path("dist/comparison"), metavar="DIR")
    parser.add_argument("--reuse", action="store_true", help="keep the JSON reports that are already there")
    parser.add_argument("-n", type=int, default=1, metavar="N", help="run N cases at a time")
    arguments = parser.parse_args()
    arguments.reports.mkdir(parents=True, exist_ok=True)
    reports = {}
    for name in arguments.names or THIRD_PARTIES:
        path = arguments.reports / f"{name}.json"
        if not (arguments.reuse and path.exists()):
            check(name, path, arguments.n)
        reports[name] = json.loads(path.read_bytes())
        print(row(name, reports[name]), end="", flush=True)
    page = with_rows(PAGE.read_text(encoding="utf-8"), {name: row(name, r) for name, r in reports.items()})
    PAGE.write_text(page, encoding="utf-8")
    problems = [problem for report in reports.values() for problem in mismatches(page, report)]
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
