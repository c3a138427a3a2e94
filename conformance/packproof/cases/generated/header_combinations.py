"""What the families of tar and zip headers share: which traits to combine on one entry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, permutations
from random import Random
from typing import Final

from packproof.model.context import Context
from packproof.model.family import Family, Part, Recipe
from packproof.model.outcomes import Expect, Files, opens
from packproof.model.protocol import REFUSALS
from packproof.model.trial import Trial

from .ordering import interleaved, pick, shuffled
from .surroundings import FIRST, harmless

NAME: Final = "notes.txt"


_ANY_RESULT: Final = Expect(refusals=REFUSALS, harmless={str(FIRST.name): FIRST.data}, repair_breaks=None)


def expectation(is_sound: bool, files: Files) -> Expect:
    """A sound combination is read exactly. Any other gets a result, and harms nothing before it."""
    return opens({**harmless(), **files}) if is_sound else _ANY_RESULT


def header_family(
    kinds: Sequence[Part],
    traits: Sequence[Part],
    is_sound: Callable[[Recipe], bool],
    read_requirement: str,
    size: int,
    build: Callable[[Recipe, Context], Trial],
    describe: Callable[[Recipe], str],
    simpler: Mapping[str, str],
) -> Family:
    """A sound combination cites `read_requirement`, and any other only has to get a result."""
    return Family(
        [set(words) for words in zip(*kinds, *traits, strict=True)],
        partial(_combinations, kinds, traits, is_sound),
        size,
        build,
        lambda recipe: read_requirement if is_sound(recipe) else "SAFE-2",
        describe,
        simpler,
    )


def _combinations(
    kinds: Sequence[Part], traits: Sequence[Part], is_sound: Callable[[Recipe], bool]
) -> Iterator[Recipe]:
    """Each trait alone and on each kind of entry, every pair of fields in both orders, and then triples."""
    random = Random(3)
    values: dict[Part, list[Part]] = {}
    for trait in traits:
        values.setdefault(trait[:2], []).append(trait)
    sound = [each[0] for each in values.values() if is_sound((each[0],))]

    def any_value(field: Part) -> Part:
        return pick(random, values[field])

    alone = [
        (trait,) for trait in (*kinds, *sorted(shuffled(traits), key=lambda trait: not is_sound((trait,))))
    ]
    on_each_kind = shuffled((kind, field) for kind in kinds for field in values)
    pairs = shuffled(permutations(values, 2))
    sound_triples = ((pick(random, kinds), pick(random, sound), pick(random, sound)) for _ in range(20_000))
    return interleaved(
        (6, alone),
        (
            2,
            (
                (kind, values[field][0] if random.random() < 0.5 else any_value(field))
                for kind, field in on_each_kind
            ),
        ),
        (2, shuffled(permutations(sound, 2))),
        (
            4,
            (
                (any_value(one), any_value(other))
                for one, other in pairs
                if one < other or not {*one, *other} & {"ustar", "local", "central"}
            ),
        ),
        (1, (recipe for recipe in sound_triples if recipe[1] != recipe[2])),
        (1, ((pick(random, kinds), pick(random, traits), pick(random, traits)) for _ in count())),
    )
