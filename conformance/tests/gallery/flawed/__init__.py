"""Implementations with one fault each. A class's name says what it does wrong."""

import pkgutil
from importlib import import_module

_found = {}


def breaks(requirement):
    def register(flaw):
        if _found.setdefault(flaw.__name__, flaw) is not flaw:
            raise ValueError(f"{flaw.__name__} is defined twice")
        flaw.requirement = requirement
        return flaw

    return register


def skipped(self, *_):
    """A step that is left out."""


def all_flaws():
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return dict(sorted(_found.items()))
