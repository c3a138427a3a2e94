"""The `ai/` folder: notes for an assistant, which travel with a level if their manifest lets them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from .. import names
from ..limits import KIB, MIB
from ..results import Refusal
from . import jsontext
from .sources import SourceFile, Sources

FOLDER: Final = "ai/"
MANIFEST: Final = "ai/manifest.json"
FILE_BYTES: Final = 256 * KIB
TOTAL_BYTES: Final = MIB

_NAME: Final = re.compile(r"CONTEXT\.md|[a-z0-9._-]+\.(md|json)")


def reason_to_withhold(manifest: SourceFile, *, protected: bool) -> str | None:
    if protected:
        return "the export is protected"
    if manifest.size > FILE_BYTES:
        return f"the manifest is larger than {FILE_BYTES} bytes"
    try:
        text, fields = jsontext.read(Path(manifest.real_path).read_bytes(), {"share": None})
    except Refusal as refusal:
        return refusal.message
    if "share" in fields and text[slice(*fields["share"])] != b"true":
        return "share is not true"
    return None


def shared_files(sources: Sources) -> Iterator[tuple[str, SourceFile]]:
    """The manifest, then by name each note that still fits."""
    listed = os.listdir(os.path.join(sources.folder, FOLDER))
    paths = [FOLDER + name for name in listed if _NAME.fullmatch(name) and names.fits_windows(name)]
    room = TOTAL_BYTES
    for path in sorted(paths, key=lambda path: (path != MANIFEST, path)):
        file = sources.in_level(path)
        if file and file.size <= min(FILE_BYTES, room):
            room -= file.size
            yield path, file
