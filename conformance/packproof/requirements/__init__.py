"""The numbered requirements. They are data: every TOML file in this folder holds some."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Literal


@dataclass(frozen=True)
class Requirement:
    id: str
    level: Literal["MUST", "SHOULD"]
    basis: Literal["published", "real files", "SDK source", "safety"]
    scope: Literal["container", "level", "Game Maker"]
    title: str
    text: str


@cache
def requirements() -> dict[str, Requirement]:
    found: dict[str, Requirement] = {}
    for file in sorted(resources.files(__name__).iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            for number, fields in tomllib.loads(file.read_text(encoding="utf-8")).items():
                if number in found:
                    raise ValueError(f"requirement {number} is defined twice")
                found[number] = Requirement(number, **fields | {"text": " ".join(fields["text"].split())})
    return found
