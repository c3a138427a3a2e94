"""Checking all of a file, for those who must know whether a small fault hides a worse one."""

from dataclasses import dataclass, field
from functools import partial

from .container import Source, reading_into, visit
from .entry import Entry
from .limits import DEFAULT_LIMITS, Limits
from .results import Outcome, Refusal
from .store import NullStore
from .streams import drain


@dataclass
class Survey:
    """The first fault of each kind that was read past. A trailer's offset is where its layer ends."""

    outcome: Outcome = field(default_factory=Outcome)
    """Ok if nothing else is wrong, which does not mean that the file may be unpacked."""
    collision: Refusal | None = None
    archive_trailer: Refusal | None = None
    message_trailer: Refusal | None = None


def survey(source: Source, *, passphrase: str | None = None, limits: Limits = DEFAULT_LIMITS) -> Survey:
    """Reads as `extract` does and keeps nothing, but goes on past names that collide and trailing data."""
    found, store = Survey(), NullStore()

    def note(kind: str, refusal: Refusal) -> None:
        setattr(found, kind, getattr(found, kind) or refusal)

    def check(entry: Entry) -> None:
        drain(entry.content)
        if not entry.is_folder:
            found.outcome.files[entry.name] = entry.size

    with reading_into(store, passphrase, limits, None) as reading:
        found.outcome = reading.outcome
        reading.on_collision = partial(note, "collision")
        reading.on_archive_trailer = partial(note, "archive_trailer")
        reading.on_message_trailer = partial(note, "message_trailer")
        visit(source, reading, store, check)
    return found
