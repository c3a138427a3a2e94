"""A family makes thousands of cases from a small vocabulary. Each one's id spells out how it is made."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from .context import Context
from .trial import Trial

Part = tuple[str, ...]
"""One word for each of the family's dimensions. The empty word is the plain choice."""
Recipe = tuple[Part, ...]


@dataclass(frozen=True)
class Family:
    dimensions: Sequence[Collection[str]]
    """The words are in ids, so none is ever renamed or given another meaning."""
    recipes: Callable[[], Iterator[Recipe]]
    """The same on every machine, with the most telling first. It may repeat itself, and go on for ever."""
    size: int
    """How many a default check sends."""
    build: Callable[[Recipe, Context], Trial]
    requirement: Callable[[Recipe], str]
    describe: Callable[[Recipe], str]
    simpler: Mapping[str, str] = field(default_factory=dict)
    """For a word, one that a failure should be tried with instead."""

    def distinct(self) -> Iterator[Recipe]:
        seen = set()
        for recipe in self.recipes():
            if recipe not in seen:
                seen.add(recipe)
                yield recipe

    def first(self, count: int) -> Iterator[Recipe]:
        return islice(self.distinct(), count)

    def smaller(self, recipe: Recipe) -> Iterator[Recipe]:
        """Each way to drop one part, and then each way to make one word simpler."""
        for index in range(len(recipe)) if recipe[1:] else ():
            yield recipe[:index] + recipe[index + 1 :]
        for index, part in enumerate(recipe):
            for place, word in enumerate(part):
                if word in self.simpler:
                    changed = (*part[:place], self.simpler[word], *part[place + 1 :])
                    yield (*recipe[:index], changed, *recipe[index + 1 :])

    def shrinks_to(self, recipe: Recipe, smaller: Recipe) -> bool:
        """Stricter than `contains`: a plain word stands only for those that `simpler` turns into it."""
        parts = iter(recipe)
        return all(
            any(
                all(
                    word in (other, self.simpler.get(other)) for word, other in zip(wanted, part, strict=True)
                )
                for part in parts
            )
            for wanted in smaller
        )

    def parse(self, name: str) -> Recipe | None:
        recipe = []
        for text in name.split("."):
            words = text.split("-")
            recipe.append(
                tuple(words.pop(0) if words and words[0] in each else "" for each in self.dimensions)
            )
            if words or any(word not in each for word, each in zip(recipe[-1], self.dimensions, strict=True)):
                return None
        return tuple(recipe) if name_of(tuple(recipe)) == name and len(recipe) <= 5 else None


def name_of(recipe: Recipe) -> str:
    return ".".join("-".join(filter(None, part)) for part in recipe)


def contains(recipe: Recipe, smaller: Recipe) -> bool:
    """Whether the parts of `smaller` are among those of `recipe`, in order, but for its plain words."""
    parts = iter(recipe)
    return all(
        any(all(word in ("", other) for word, other in zip(wanted, part, strict=True)) for part in parts)
        for wanted in smaller
    )
