"""One request to an implementation, and every outcome that would be right."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .content import Content
from .members import Member
from .outcomes import Expect


@dataclass(frozen=True)
class Folder:
    """An input that is a folder on disk."""

    members: Sequence[Member]


@dataclass(frozen=True)
class Bomb:
    """Marks an input that asks for far more work than its size. It gets a fresh process."""

    size: int = 0
    """How many bytes a reader may have to stream past."""
    stopped_by: Sequence[str] = ()
    """The limits that its content exceeds. Empty when the bulk is not content, as in a huge header."""
    harmless: Callable[[], "Trial"] | None = None
    """An honest input that streams about as much, to tell a garbage collector from a hoarder."""


@dataclass(frozen=True)
class Trial:
    input: Content | Folder | None
    expect: Expect
    name: str | None = None
    """The input's file name, where the format's usual one will not do."""
    passphrase: str | None = None
    limits: Mapping[str, int] | None = field(default_factory=dict)
    """Those that differ from the published limits. None asks for the implementation's own defaults."""
    fields: Mapping[str, object] = field(default_factory=dict)
    """Further keys of the request."""
    beside: Sequence[Member] = ()
    """Further files in the input's own folder."""
    bomb: Bomb | None = None
    after: "Trial | None" = None
    """Sent just before, and not judged, to show what one request leaves behind for the next."""
    size: int = 0
    """How much content the input holds, where no expected reading tells. Budgets grow with it."""
