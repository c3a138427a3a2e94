"""Write a working adapter, a safe unpacker behind it and a settings file, to start your own from."""

import argparse
import os
import re
import shutil
from pathlib import Path
from typing import Final

import packproof
from packproof.errors import UsageError
from packproof.text import printable

LANGUAGES: Final = ("csharp", "go", "java", "node", "python", "rust")
_SETTINGS: Final = "packproof.toml"
_SOURCES: Final = (".cs", ".go", ".mod", ".java", ".mjs", ".py", ".rs", ".toml")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--language", required=True, choices=LANGUAGES)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="by default, the current folder"
    )


def run(arguments: argparse.Namespace) -> int:
    example, folder = _examples() / arguments.language, arguments.folder
    names = [
        path.relative_to(example)
        for pattern in ("*", "src/*")
        for path in sorted(example.glob(pattern))
        if path.suffix in _SOURCES
    ]
    if taken := [folder / name for name in names if os.path.lexists(folder / name)]:
        raise UsageError(
            f"{taken[0]} exists, and nothing is overwritten; name a new folder, as in: "
            f"packproof init --language {arguments.language} packproof-adapter"
        )
    for parent in sorted({(folder / name).parent for name in names}):
        parent.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(example / name, folder / name)
    build = re.findall(r"^# Build: (.+)", (example / _SETTINGS).read_text("utf-8"), re.M)
    print(printable(f"Wrote {', '.join(map(str, names))} in {folder.absolute()}"))
    print("To see the example pass, run this in that folder:\n")
    for command in (*build, "packproof check"):
        print(f"    {command}")
    print("\nThen make the adapter call your own code, and list your formats in its reply to hello.")
    return 0


def _examples() -> Path:
    """A wheel holds a copy of the repository's folder."""
    package = Path(packproof.__file__).parent
    return package / "examples" if (package / "examples").is_dir() else package.parents[1] / "examples"
