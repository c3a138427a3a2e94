"""A case is one short function with a lasting id, a reason and one requirement."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Final, Protocol, TypeVar

from .protocol import ARCHIVE_EXTRACT, LEVEL_READ
from .requirements import Requirement, requirements
from .site import Site
from .trial import Finding, Trial

_FORMAT_OF_PREFIX: Final = {"tar": "tar.gz", "gzip": "tar.gz", "aes": "zip-aes", "zipcrypto": "zip-aes"}
INPUT_NAMES: Final = {
    "folder": "level",
    "tar.gz": "level.tar.gz",
    "zip": "level.zip",
    "zip-aes": "level.zip",
    "openpgp": "level.tar.gz.gpg",
    "ged": "package.ged",
    "gex": "package.gex",
    "dat": "package.dat",
}


class Bench(Protocol):
    """What a procedure may ask of the runner."""

    site: Site
    saved_inputs: Path
    """Where to leave a file that shows a failure. It may not exist yet."""

    def test(self, op: str, format: str, trial: Trial) -> Finding | None: ...


Build = Callable[[Site], Trial]
Procedure = Callable[[Bench], Finding | None]
BuildT = TypeVar("BuildT", bound=Build)
ProcedureT = TypeVar("ProcedureT", bound=Procedure)


@dataclass(frozen=True)
class Case:
    id: str
    requirement: Requirement
    why: str
    format: str
    ops: tuple[str, ...]
    """A trial is put to each of these that is declared. A procedure needs them all."""
    build: Build | None = None
    procedure: Procedure | None = None
    twin: str | None = None
    """The valid case that must open before a refusal here counts. By default, the format's probe."""
    needs: frozenset[str] = frozenset()
    """Formats that must be declared besides `format`."""
    probe: bool = False
    """The plainest file of its format: an operation that fails it is sent no other."""
    repeat: bool = False
    """Another case's trait again, under a wrapper."""

    def input_name(self, trial: Trial) -> str:
        return trial.name or INPUT_NAMES[self.format]


_registered: dict[str, Case] = {}


def register(
    id: str,
    requirement: str,
    why: str | None,
    *,
    build: Build | None = None,
    procedure: Procedure | None = None,
    format: str | None = None,
    ops: Sequence[str] | None = None,
    twin: str | None = None,
    needs: Sequence[str] = (),
    probe: bool = False,
    repeat: bool = False,
) -> None:
    """By default the id's first word gives the format, and the requirement's scope the operations."""
    if id in _registered or not why:
        raise ValueError(f"case {id} is defined twice, or does not say why it matters")
    cited = requirements()[requirement]
    prefix = id.partition(".")[0]
    format = format or _FORMAT_OF_PREFIX.get(prefix, prefix)
    if ops is None:
        ops = (
            (LEVEL_READ, ARCHIVE_EXTRACT)
            if cited.scope == "container" and format != "folder"
            else (LEVEL_READ,)
        )
    why = " ".join(inspect.cleandoc(why).split())
    _registered[id] = Case(
        id, cited, why, format, tuple(ops), build, procedure, twin, frozenset(needs), probe, repeat
    )


def case(
    id: str,
    requirement: str,
    *,
    format: str | None = None,
    ops: Sequence[str] | None = None,
    twin: str | None = None,
    needs: Sequence[str] = (),
    probe: bool = False,
) -> Callable[[BuildT], BuildT]:
    def decorate(build: BuildT) -> BuildT:
        register(
            id,
            requirement,
            build.__doc__,
            build=build,
            format=format,
            ops=ops,
            twin=twin,
            needs=needs,
            probe=probe,
        )
        return build

    return decorate


def procedure(
    id: str, requirement: str, *, ops: Sequence[str], format: str | None = None, needs: Sequence[str] = ()
) -> Callable[[ProcedureT], ProcedureT]:
    """A case that sends as many trials as it likes, such as a property."""

    def decorate(run: ProcedureT) -> ProcedureT:
        register(id, requirement, run.__doc__, procedure=run, format=format, ops=ops, needs=needs)
        return run

    return decorate


@cache
def all_cases() -> dict[str, Case]:
    """Every case in every module under `packproof.cases`, in the order of their ids."""
    package = import_module(f"{__package__}.cases")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
    return dict(sorted(_registered.items()))
