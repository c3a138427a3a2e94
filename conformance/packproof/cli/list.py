"""List the cases, or the requirements."""

import argparse
import json

from packproof.cases.catalogue import all_cases
from packproof.model.formats import OPT_IN
from packproof.model.requirements import requirements


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("word", nargs="?", default="", help="only those whose id or requirement holds this")
    parser.add_argument("--requirements", action="store_true", help="list the requirements instead")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    word = arguments.word.lower()
    if arguments.requirements:
        rows = [
            vars(requirement) for requirement in requirements().values() if word in requirement.id.lower()
        ]
        line = "{id:<10}{level:<8}{scope:<12}{title}"
    else:
        rows = [
            {
                "id": case.id,
                "requirement": case.requirement.id,
                "level": case.requirement.level,
                "format": case.format,
                "why": case.why,
            }
            for case in all_cases().in_envelopes(OPT_IN if word.startswith("tar-") else ()).values()
            if word in f"{case.id} {case.requirement.id}".lower()
        ]
        line = "{id:<56} {requirement:<10}{level}"
    print(json.dumps(rows, indent=1) if arguments.json else "\n".join(line.format(**row) for row in rows))
    return 0
