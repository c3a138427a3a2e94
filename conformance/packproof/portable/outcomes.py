"""An `Expect` as a list of whole outcomes, with the extractor rules already applied. It mirrors `judge`."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from ..forges.rope import sha256
from ..protocol import EXTRACTOR_OPERATIONS, OK, REFUSALS
from ..trial import Expect, Files

Json = dict[str, Any]


class Listings:
    """Most cases expect the same few files, so each set is written once, under a key made from it."""

    def __init__(self) -> None:
        self.by_key: dict[str, list[Json]] = {}

    def key(self, files: Files) -> str:
        listing = [
            {"name": name, "size": len(files[name]), "sha256": sha256(files[name])} for name in sorted(files)
        ]
        key = hashlib.sha256(json.dumps(listing).encode()).hexdigest()[:16]
        self.by_key[key] = listing
        return key


def outcomes(expect: Expect, op: str, level: str, listings: Listings) -> Json:
    extractor = op in EXTRACTOR_OPERATIONS

    def stores(match: str, readings: Iterable[Files]) -> list[Json]:
        return [{"result": OK, "match": match, "files": listings.key(files)} for files in readings]

    results = REFUSALS if extractor and expect.refusals else expect.refusals
    left = "any" if expect.no_trace_of is None else "empty"
    refusals = [{"result": result, "match": left} for result in results]
    if expect.only_leftovers:
        return {"right": [{"result": OK, "match": "any"}, *refusals], "tolerated": []}
    harmless = stores("at-least", [] if expect.harmless is None else [expect.harmless])
    if expect.review:
        opened = [{"result": OK, "match": "described", "description": expect.summary}]
    else:
        readings = [*expect.readings, *(expect.extractor_readings if extractor else ())]
        opened = stores("contents" if expect.any_names else "exact", readings) + harmless * extractor
    reply = {"reply": {key: list(values) for key, values in expect.reply.items()}} if expect.reply else {}
    tolerated = stores("exact", expect.tolerated) + harmless * (not extractor)
    return {
        "right": [outcome | reply for outcome in opened] + refusals,
        "tolerated": tolerated if level == "SHOULD" else [],
    }
