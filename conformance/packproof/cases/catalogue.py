"""Finds every case."""

import pkgutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module

from packproof.model.case import Case, registered

from .archives.envelopes.repeats import BY_PREFIX, repeated


class Catalogue(dict[str, Case]):
    """It lists the written cases and the families. Others are made when their ids are asked for.

    Those are the generated cases, and the tar cases in other envelopes.
    """

    def __missing__(self, id: str) -> Case:
        words = id.split(".")
        if envelope := BY_PREFIX.get(words[0]):
            if case := repeated(self[".".join(["tar", *words[1:]])], envelope):
                return case
            raise KeyError(id)
        family = self.get(".".join(words[:3]))
        if (
            family is None
            or family.family is None
            or (recipe := family.family.parse(".".join(words[3:]))) is None
        ):
            raise KeyError(id)
        return family.member(recipe)

    def __contains__(self, id: object) -> bool:
        with suppress(KeyError):
            return isinstance(id, str) and bool(self[id])
        return False

    def including(self, ids: Iterable[str]) -> "Catalogue":
        """Lists those generated cases too. Words that are no id are passed over."""
        return Catalogue(self | {id: self[id] for id in ids if id in self})

    def in_envelopes(self, formats: Collection[str]) -> "Catalogue":
        """Lists the tar cases again in each of these formats that is an envelope."""
        envelopes = [envelope for envelope in BY_PREFIX.values() if envelope.format in formats]
        repeats = (repeated(case, envelope) for envelope in envelopes for case in self.values())
        return Catalogue(self | {case.id: case for case in repeats if case and not self.get(case.id)})


@cache
def all_cases() -> Catalogue:
    """Every case in every module under `packproof.cases`, in the order of their ids, with the families
    last.
    """
    package = import_module(str(__package__))
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
    return Catalogue(sorted(registered.items(), key=lambda pair: (pair[1].family is not None, pair[0])))
