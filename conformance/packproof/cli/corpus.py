"""Export the golden files and forged cases as plain files, with a JSON manifest and its schema."""

import argparse
from collections import Counter
from pathlib import Path

from packproof.corpus_export.export import export
from packproof.model.formats import FORMATS
from packproof.runner.settings import Settings
from packproof.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["export"])
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--formats",
        type=lambda text: [word.strip() for word in text.split(",")],
        default=(),
        metavar="A,B",
        help=f"only these of {','.join(FORMATS)}",
    )
    parser.add_argument("--full", action="store_true", help="add the cases that unpack to a gigabyte")


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(formats=arguments.formats, full=arguments.full)
    manifest = export(arguments.folder, settings.formats, full=settings.full)
    groups = Counter(case["input"].partition("/")[0] for case in manifest["cases"])
    counts = ", ".join(f"{count} {group}" for group, count in sorted(groups.items()))
    print(printable(f"Wrote {groups.total()} cases to {arguments.folder}: {counts}."))
    print(f"Left out {len(manifest['left_out'])}; manifest.json says why. Start with README.txt.")
    return 0
