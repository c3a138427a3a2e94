"""The golden files: who made each, how, and what is in it."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Final

from .content import CONTENTS

GOLDEN: Final = Path(__file__).with_name("golden")
MANIFEST: Final = Path(__file__).with_name("manifest.json")


@dataclass(frozen=True)
class Golden:
    id: str
    """Also its case's id, and its folder's name."""
    format: str
    name: str
    """The file's name, or the folder's if the format is `folder`."""
    requirement: str
    why: str
    producer: str
    version: str
    command: str
    passphrase: str | None
    content: str
    """A key of `CONTENTS`."""
    sha256: dict[str, str]
    """Of each file that the producer wrote, by its path from the golden's own folder."""

    @property
    def path(self) -> Path:
        return GOLDEN / self.id / self.name

    @property
    def files(self) -> dict[str, bytes]:
        """What the producer was given."""
        return CONTENTS[self.content]


@cache
def golden_files() -> tuple[Golden, ...]:
    return tuple(Golden(**fields) for fields in json.loads(MANIFEST.read_bytes())["golden"])
