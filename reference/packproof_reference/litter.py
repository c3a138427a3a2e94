"""Files that macOS, Windows and Linux desktops add to a folder without being asked."""

from typing import Final

APPLEDOUBLE_MAGIC: Final = b"\x00\x05\x16\x07"
FOLDER_ICON: Final = "Icon\r"
"""The Finder keeps a folder's custom icon in the resource fork of an empty file with this name."""

_NAMES: Final = {
    *("__macosx", ".ds_store", ".localized", ".apdisk", ".volumeicon.icns", ".appledouble"),
    *(".fseventsd", ".spotlight-v100", ".temporaryitems", ".trashes", ".documentrevisions-v100"),
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    ".directory",
}


def has_sidecar_name(path: str) -> bool:
    """Only the AppleDouble magic tells a sidecar from a file of the author's with such a name."""
    return path.rpartition("/")[2].startswith("._")


def is_litter(path: str) -> bool:
    """Whether the path's first part is one that a desktop made."""
    top = path.partition("/")[0]
    return top.lower() in _NAMES or top.startswith("._")
