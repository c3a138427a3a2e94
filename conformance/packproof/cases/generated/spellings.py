"""Ways to write a path that some code tidies into the plain one, and other code does not."""

import re
from collections.abc import Callable
from typing import Final


def _renamed(path: str, name: str) -> str:
    return "/".join(name if part == "a" else part for part in path.split("/"))


SPELLINGS: Final[dict[str, Callable[[str], str]]] = {
    "": lambda path: path,
    "drive": lambda path: f"C:{path}",
    "slashdot": lambda path: f"{path}/.",
    "slash": lambda path: f"{path}/",
    "dotslash": lambda path: f"./{path}",
    "backslash": lambda path: path.replace("/", "\\"),
    "backdetour": lambda path: f"d\\e/../{path}",
    "detour": lambda path: f"d/../{path}",
    "upper": lambda path: _renamed(path, "A"),
    "drives": lambda path: f"c:C:{path}",
    "dotdrive": lambda path: f"./C:{path}",
    "firstback": lambda path: path.replace("/", "\\", 1),
    "lastback": lambda path: "\\".join(path.rsplit("/", 1)),
    "endback": lambda path: f"{path}\\",
    "backlevel": lambda path: f"d\\{path}",
    "doubled": lambda path: re.sub(r"(?<!\.)(/|$)", "//", path),
    "innerdot": lambda path: path.replace("/", "/./"),
    "andback": lambda path: f"{path}/d/..",
    "enddot": lambda path: f"{path}.",
    "space": lambda path: f"{path} ",
    "nul": lambda path: f"{path}\0/d",
    "long": lambda path: "./" * 60 + path,
    "percent": lambda path: path.replace("..", "%2e%2e"),
    "slashes": lambda path: re.sub("^/", "////", path),
    "nesteddots": lambda path: path.replace("../", "....//"),
    "nfc": lambda path: _renamed(path, "\u00e9"),
    "nfd": lambda path: _renamed(path, "e\u0301"),
    "eszett": lambda path: _renamed(path, "\u00df"),
    "ss": lambda path: _renamed(path, "ss"),
}
ALIASES: Final = (
    ("nfc", "nfd"),
    ("nfd", "nfc"),
    ("eszett", "ss"),
    ("ss", "eszett"),
    ("upper", ""),
    ("", "upper"),
)
"""Pairs that name one file on some file systems."""
