"""Orders and choices that are the same in every Python, which promises that only of `random()`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import TypeVar

_Item = TypeVar("_Item")


def pick(random: Random, items: Sequence[_Item]) -> _Item:
    return items[int(random.random() * len(items))]


def shuffled(items: Iterable[_Item]) -> list[_Item]:
    random = Random(1)
    return sorted(items, key=lambda _: random.random())


def interleaved(*shares: tuple[int, Iterable[_Item]]) -> Iterator[_Item]:
    """Takes so many from each source in turn, so that any first stretch has some of each."""
    sources = [(count, iter(source)) for count, source in shares]
    while batch := [item for count, source in sources for item in islice(source, count)]:
        yield from batch
