"""The two engines. Nothing heavy is imported at the top: code must be instrumented as it is first loaded."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from importlib.util import find_spec
from random import Random
from typing import Any, Final

from .targets import LARGEST_INPUT

ATHERIS: Final = "atheris"
HYPOTHESIS: Final = "hypothesis"
HOW_TO_GET_ATHERIS: Final = (
    "pip install atheris adds an engine that follows coverage and is faster; "
    "docs/fuzzing.md has the recipe for a machine that it has no wheel for"
)


def has_atheris() -> bool:
    return find_spec("atheris") is not None


@contextmanager
def instrumenting(*packages: str) -> Iterator[None]:
    """Instruments these packages, or all with none named, as they are imported inside the block."""
    import atheris

    with atheris.instrument_imports(include=packages), redirect_stderr(io.StringIO()):
        yield


def instrument_from_now_on() -> None:
    """For what an implementation imports only when it is called."""
    import atheris

    atheris.instrument_imports().__enter__()


def run_atheris(
    target: str,
    test: Callable[[bytes], object],
    argv: Sequence[str],
    *,
    raw: bool,
    literals: Sequence[bytes] = (),
    kept: Sequence[bytes] = (),
) -> None:
    """Hands the process to libFuzzer, which ends it. Half of the mutations start from `kept`, as it grows."""
    import atheris

    from .mutators import Mutator

    def scramble(data: bytes, largest: int) -> bytes:
        return bytes(atheris.Mutate(data or b"\0", max(largest, 1)))[:largest]

    mutator = Mutator(target, scramble, literals)

    def mutate(data: bytes, largest: int, seed: int) -> bytes:
        return mutator(kept[seed // 2 % len(kept)] if kept and seed % 2 else data, largest, seed)

    options = {} if raw else {"custom_mutator": mutate}
    # A later flag overrides an earlier one, so these are only defaults.
    defaults = [f"-max_len={LARGEST_INPUT}", "-len_control=0", "-timeout=20"]
    # Once one mutation has broken a file, those stacked on it are wasted.
    defaults += [] if raw else ["-mutate_depth=2"]
    atheris.Setup([argv[0], *defaults, *argv[1:]], test, **options)
    atheris.Fuzz()


def run_hypothesis(
    target: str, test: Callable[[bytes], object], seeds: Sequence[bytes], kept: Sequence[bytes], *, raw: bool
) -> None:
    """Runs until it is stopped. Half of the mutations start from `kept`, as it grows."""
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    from .field_values import DICTIONARIES
    from .mutators import Mutator

    random = Random()
    patches = st.binary(max_size=8) | st.sampled_from(DICTIONARIES[target])
    steps = st.lists(patches, min_size=1, max_size=4)

    @settings(
        database=None,
        deadline=None,
        derandomize=False,
        max_examples=500,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(steps)
    def search(drawn: Any) -> None:
        data = random.choice(random.choice((seeds, kept or seeds)))
        for patch in drawn:
            scramble = splicer(random, patch)
            data = (
                scramble(data, LARGEST_INPUT)
                if raw
                else Mutator(target, scramble)(data, LARGEST_INPUT, random.getrandbits(32))
            )
            test(data)

    while True:
        search()


def splicer(random: Random, patch: bytes) -> Callable[[bytes, int], bytes]:
    """Stands in for libFuzzer's mutation of plain bytes: inserts the patch, or writes it over others."""

    def splice(data: bytes, largest: int) -> bytes:
        start = random.randint(0, len(data))
        replaced = random.choice((0, len(patch), len(patch), random.randrange(16), len(data)))
        return (data[:start] + patch + data[start + replaced :])[:largest]

    return splice
