"""Finds every case."""

import pkgutil
from functools import cache
from importlib import import_module

from packproof.model.case import Case, registered


@cache
def all_cases() -> dict[str, Case]:
    """Every case in every module under `packproof.cases`, in the order of their ids."""
    package = import_module(__package__)
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        import_module(module.name)
    return dict(sorted(registered.items()))
