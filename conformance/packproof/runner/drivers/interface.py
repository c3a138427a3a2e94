"""What the runner needs from any way of reaching an implementation."""

from collections.abc import Mapping
from typing import Any, Protocol

from packproof.model.observation import Answer
from packproof.model.protocol import Hello

from .watch import Watch


class Driver(Protocol):
    hello: Hello
    """What the implementation declares."""

    @property
    def is_running(self) -> bool:
        """Whether a process that has served a request is waiting for the next."""

    def call(self, request: Mapping[str, Any], watch: Watch) -> Answer:
        """Sends one request of the adapter protocol, and waits within the budgets of `watch`."""

    def stop(self, *, politely: bool = False) -> None:
        """Ends whatever is running. The next call starts it again."""
