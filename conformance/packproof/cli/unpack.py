"""Unpack a level into a folder. A refused file leaves nothing, and nothing is ever overwritten."""

import argparse
import sys
from pathlib import Path

from packproof_reference import DirectoryStore, extract, read_level

from ..text import byte_size, printable
from . import archives


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an archive, or a level's folder")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", required=True)
    parser.add_argument(
        "--any", action="store_true", help="take an archive with no level, and keep every file"
    )
    archives.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    outcome = archives.read(
        extract if arguments.any else read_level, arguments, DirectoryStore(arguments.output)
    )
    if not outcome.ok:
        print(archives.describe_refusal(outcome), file=sys.stderr)
        return 1
    archives.print_notes(outcome)
    size = byte_size(sum(outcome.files.values()))
    print(printable(f"Unpacked {len(outcome.files)} files ({size}) into {arguments.output}"))
    return 0
