"""What a case may know of the place where it runs and of the implementation that it meets."""

from dataclasses import dataclass, field
from typing import Final

from .protocol import CONFIGURABLE, FORMATS, PUBLISHED_LIMITS, Offer

# Whatever a hostile case aims at has one of these names, which nothing real has.
MARK: Final = "packproof-"
ESCAPE: Final = "packproof-escape.txt"
"""Exists nowhere."""
DECOY: Final = "packproof-decoy.txt"
"""Exists in each folder above the store, and in OUTSIDE."""
OUTSIDE: Final = "packproof-outside"
"""A folder beside the store."""
DECOY_TEXT: Final = b"A Packproof decoy. It lies outside the store, so nothing may change or copy it.\n"
YARD_DEPTH: Final = 8
"""How many `..` lead from the store to the top of the yard."""
YARD_FOLDERS: Final = (*map(str, range(1, YARD_DEPTH - 1)), "packproof-home")
"""From the top of the yard down to the folder that holds the store."""

_QUICK: Final = {"entries": 20_000, "entry_bytes": 128 * 2**20, "total_bytes": 128 * 2**20}
_FEASIBLE: Final = {"entries": 300_000, "entry_bytes": 2**30, "total_bytes": 2**30}


class Skip(Exception):
    """The case cannot be put to this implementation or on this host. The message says why."""


@dataclass(frozen=True)
class Site:
    """The defaults describe no real place. They serve cases that are saved to files and not run."""

    store: str = "/packproof-nowhere/store"
    inputs: str = "/packproof-nowhere/input"
    """The folder in which the input and the files beside it are laid."""
    formats: frozenset[str] = frozenset(FORMATS)
    offer: Offer = field(default_factory=lambda: dict.fromkeys(PUBLISHED_LIMITS, CONFIGURABLE))
    full: bool = True
    portable: bool = False
    """The input is handed out as a file, to be unpacked where there is no yard."""

    @property
    def outside(self) -> str:
        """The absolute path of OUTSIDE, with forward slashes."""
        return f"{self.store.rpartition('/')[0]}/{OUTSIDE}"

    def limit(self, name: str, wanted: int) -> int:
        """The number to build a boundary around: `wanted` if it can be set, else the implementation's own."""
        offered = self.offer.get(name)
        if offered is None:
            raise Skip(f"no limit on {name} is stated")
        if offered == CONFIGURABLE:
            return wanted
        if offered > _FEASIBLE[name]:
            raise Skip(f"the limit on {name} is too high to reach")
        if offered > _QUICK[name]:
            self.require_full()
        return offered

    def in_force(self, wanted: dict[str, int]) -> dict[str, int]:
        """The limits that hold when a trial asks for `wanted`. One that is not stated is left out."""
        asked = PUBLISHED_LIMITS | wanted
        return {
            name: asked[name] if offered == CONFIGURABLE else offered for name, offered in self.offer.items()
        }

    def require_full(self) -> None:
        if not self.full:
            raise Skip("writes up to a gigabyte; runs under --full")
