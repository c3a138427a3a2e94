"""Plugs gex.py into Packproof as a Python object, which has a method for each operation."""

from pathlib import Path

import gex

DEFAULT_LIMITS = {"entries": 4096, "entry_bytes": 512 * 2**20, "total_bytes": 2**30}


class Gex:
    name = "GEX example"
    formats = ("gex",)
    limits = "configurable"

    def gex_read(self, input, store, limits):
        try:
            package, seed = gex.read(input, Path(store), limits or DEFAULT_LIMITS)
        except gex.BadPackageError as error:
            return {"result": "Damaged", "message": str(error)}
        return {"result": "Ok", "package": package, "seed": seed}

    def gex_write(self, package, seed, input, output):
        gex.write(package, seed, Path(input), output)
        return "Ok"
