"""The `ai/` folder: notes for an assistant, which travel with a level if their manifest lets them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from .. import names
from ..limits import KIB, MIB
from .naming import NAME_BYTES
from .sources import SourceFile, Sources

FOLDER: Final = "ai/"
MANIFEST: Final = "ai/manifest.json"
FILE_BYTES: Final = 256 * KIB
TOTAL_BYTES: Final = MIB

_NAME: Final = re.compile(r"CONTEXT\.md|(?!context\.md$)[a-z0-9._-]+\.(md|json)")
_WHOLE_NUMBER: Final = re.compile(r"-?[0-9]{1,9}(\.0)?")


def reason_to_withhold(manifest: SourceFile, *, protected: bool) -> str | None:
    if protected:
        return "the export is protected"
    if manifest.size > FILE_BYTES:
        return f"the manifest is larger than {FILE_BYTES} bytes"
    try:
        members = json.loads(Path(manifest.real_path).read_bytes(), object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        members = None
    if not isinstance(members, tuple):
        return "the manifest is not a JSON object"
    # The game matches keys in any case, and withholds the folder if a value is not of its type.
    for key, value in members:
        if key.lower() == "share" and value is not True:
            return f"{key} is not true"
        if key.lower() == "format" and not _WHOLE_NUMBER.fullmatch(str(value)):
            return f"{key} is not a whole number"
    return None


def shared_files(sources: Sources) -> Iterator[tuple[str, SourceFile]]:
    """The manifest, then by name each note that still fits."""
    listed = os.listdir(os.path.join(sources.folder, FOLDER))
    paths = [FOLDER + name for name in listed if _NAME.fullmatch(name) and names.fits_windows(name)]
    paths = [path for path in paths if len(path) <= NAME_BYTES]
    room = TOTAL_BYTES
    for path in sorted(paths, key=lambda path: (path != MANIFEST, path)):
        file = sources.in_level(path)
        if file and file.size <= min(FILE_BYTES, room):
            room -= file.size
            yield path, file
