"""What every container yields, and the state that its layers share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .limits import Budget
from .results import Objection, Outcome, refuse


class Entry(NamedTuple):
    """`content` gives exactly `size` checked bytes or refuses. It is valid until the next entry."""

    name: str
    is_folder: bool
    size: int
    offset: int | None
    content: Iterator[bytes]


@dataclass
class Reading:
    """One read of one input."""

    budget: Budget
    outcome: Outcome
    passphrase: bytes
    encoding: str | None
    on_collision: Objection = refuse
    on_archive_trailer: Objection = refuse
    on_message_trailer: Objection = refuse
