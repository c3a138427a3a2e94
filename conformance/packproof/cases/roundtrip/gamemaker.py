"""Packages through GED, GEX and DAT: our writer with its reader, its writer with ours, and its own pair."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packproof_reference import MemoryStore
from packproof_reference import gamemaker as codec

from ...case import INPUT_NAMES, Bench, register
from ...forges.members import Member
from ...text import shortened
from ...trial import Expect, Finding, Folder, Trial
from .search import Evidence, files_in, require_room, search

if TYPE_CHECKING:
    from ...strategies import Extension

_BYTE_FOR_BYTE = "latin-1"


class _Trip:
    """One generated package in one format."""

    def __init__(self, bench: Bench, format: str, extension: "Extension", evidence: Evidence) -> None:
        self._bench, self._format, self._evidence = bench, format, evidence
        self._name, self._seed = INPUT_NAMES[format], extension.seed
        self._package = extension.package | ({"editable": 0} if format == "gex" else {})
        self._payloads = {
            name: data
            for name, data in extension.payloads.items()
            if format == "gex" or (format == "dat" and name != "help")
        }
        self._fields = {"package": self._package, "seed": self._seed}
        self._fields.pop({"ged": "seed", "dat": "package"}.get(format, ""), None)
        evidence["request.json"] = json.dumps(self._fields, indent=2).encode()
        evidence.update({f"payloads/{name}": data for name, data in self._payloads.items()})

    def our_writer(self) -> Finding | None:
        package = codec.package_from_json(self._package, _BYTE_FOR_BYTE)
        payloads = [codec.Payload(data) for data in self._payloads.values()]
        if self._format == "ged":
            self._evidence[self._name] = codec.encode_ged(package)
        elif self._format == "gex":
            self._evidence[self._name] = b"".join(codec.encode_gex(package, payloads, self._seed))
        else:
            self._evidence[self._name] = b"".join(codec.encode_dat(payloads, self._seed))
        return self._it_reads({} if self._format == "ged" else {"seed": [self._seed]})

    def our_reader(self) -> Finding | None:
        return self._it_writes() or self._we_read()

    def own_pair(self) -> Finding | None:
        # Which seed a writer uses is its own affair here.
        return self._it_writes() or self._it_reads({})

    def _it_writes(self) -> Finding | None:
        def keep(store: Path, reply: Mapping[str, Any]) -> Finding | None:
            if (written := files_in(store).get(self._name)) is None:
                return Finding("content", "gave Ok, but wrote no file at the output")
            self._evidence[self._name] = written
            return None

        folder = Folder([Member(name, data) for name, data in self._payloads.items()])
        fields = self._fields | {"output": f"{self._bench.site.store}/{self._name}"}
        trial = Trial(
            None if self._format == "ged" else folder, Expect(review=keep), "payloads", fields=fields
        )
        return self._bench.test(f"{self._format}.write", self._format, trial)

    def _it_reads(self, reply: Mapping[str, list[object]]) -> Finding | None:
        expect = Expect(
            reply=reply, review=lambda store, said: self._compare(said.get("package"), files_in(store))
        )
        return self._bench.test(
            f"{self._format}.read", self._format, Trial(self._evidence[self._name], expect)
        )

    def _we_read(self) -> Finding | None:
        data, store = self._evidence[self._name], MemoryStore()
        if self._format == "ged":
            opened = codec.read_ged(data)
        else:
            opened = codec.read_gex(data, store) if self._format == "gex" else codec.read_dat(data, store)
        if not opened.ok:
            return Finding("content", f"the reference refuses what was written: {opened.message}")
        return self._compare(
            opened.package and codec.package_to_json(opened.package, _BYTE_FOR_BYTE), store.files
        )

    def _compare(self, package: object, payloads: Mapping[str, bytes]) -> Finding | None:
        problems = [] if self._format == "dat" else list(_differences(self._package, package, "package"))
        for name in sorted({*payloads, *self._payloads}):
            if payloads.get(name) != self._payloads.get(name):
                problems.append(f"the payload {shortened(name)!r} is missing, changed or one too many")
        return Finding("content", f"after the round trip, {problems[0]}") if problems else None


def _differences(sent: object, found: object, path: str) -> Iterator[str]:
    """Further keys are ignored, and the type 0 is another spelling of 2."""
    if isinstance(sent, dict) and isinstance(found, dict):
        for key, value in sent.items():
            yield from _differences(value, found.get(key), f"{path}.{key}")
    elif isinstance(sent, list) and isinstance(found, list) and len(sent) == len(found):
        for index, pair in enumerate(zip(sent, found, strict=True)):
            yield from _differences(pair[0], pair[1], f"{path}[{index}]")
    elif sent != found and not ("_type" in path and (sent, found) == (2, 0)):
        yield f"{path} is {shortened(repr(found))}, not {shortened(repr(sent))}"


def _run(id: str, format: str, way: Callable[[_Trip], Finding | None], bench: Bench) -> Finding | None:
    from ... import strategies

    require_room(bench.site)
    return search(
        bench, id, strategies.extensions(), lambda drawn, evidence: way(_Trip(bench, format, drawn, evidence))
    )


def _register(name: str, verbs: list[str], way: Callable[[_Trip], Finding | None], why: str) -> None:
    for format in ("ged", "gex", "dat"):
        id, ops = f"roundtrip.{format}.{name}", [f"{format}.{verb}" for verb in verbs]
        register(id, "ROUND-3", why, procedure=partial(_run, id, format, way), format=format, ops=ops)


_register(
    "our-writer",
    ["read"],
    _Trip.our_writer,
    "Generated packages, as the reference writes them, meet seeds and values that no fixed case has.",
)
_register(
    "our-reader",
    ["write"],
    _Trip.our_reader,
    "A fault that a writer shares with its own reader, such as a reversed table, shows only to another.",
)
_register(
    "own-pair",
    ["write", "read"],
    _Trip.own_pair,
    "An implementation has to read back whatever it has written.",
)
