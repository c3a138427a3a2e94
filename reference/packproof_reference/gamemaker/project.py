"""An Extension Maker project: a GED, and the files that it names as they lay on its author's disk."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .blocks import Payload
from .model import Package
from .text import DEFAULT_ENCODING, DescriptionError, shown


def project_payloads(
    package: Package,
    blocks: Iterable[str],
    folder: str | os.PathLike[str],
    *,
    roots: Iterable[str | os.PathLike[str]] = (),
    encoding: str = DEFAULT_ENCODING,
) -> list[Payload]:
    """Finds the file for each of `blocks`, such as `package.gex_blocks`. Raises DescriptionError.

    A GED from a stranger can name any path, so only files under `folder` and `roots` are taken.
    """
    places = [Path(os.path.realpath(place)) for place in (folder, *roots)]
    payloads, missing = [], []
    for block in blocks:
        file = None if block == "help" else package.files[int(block)]
        raw = (file.original_name, file.file_name) if file else (package.help_file,)
        names = [shown(name, encoding) for name in raw if name]
        found = next((path for name in names for path in _candidates(name, places)), None)
        if found:
            payloads.append(Payload(found))
        else:
            missing.append(f"'{names[0]}'" if names else f"file {block}, which has no name")
    if missing:
        advice = "copy them into its folder, or allow the folder that holds them with --root DIR"
        raise DescriptionError(
            "the package", f"names files that were not found: {', '.join(missing)}; {advice}"
        )
    return payloads


def _candidates(name: str, places: list[Path]) -> Iterator[Path]:
    """The whole Windows path below each place, then ever shorter endings of it."""
    parts = re.split(r"[/\\]+", name)[-16:] if name.isprintable() else []
    for start in range(len(parts)):
        for place in places:
            path = place
            for part in parts[start:]:
                path = Path(os.path.realpath(path / _as_spelt(path, part)))
            # Past a loop of links, realpath stops resolving them.
            is_settled = path == Path(os.path.realpath(path))
            if is_settled and any(map(path.is_relative_to, places)) and os.path.isfile(path):
                yield path


def _as_spelt(folder: Path, name: str) -> str:
    """Windows ignores case."""
    if os.path.lexists(folder / name) or not (os.path.isdir(folder) and os.access(folder, os.R_OK)):
        return name
    return next((other for other in sorted(os.listdir(folder)) if other.lower() == name.lower()), name)
