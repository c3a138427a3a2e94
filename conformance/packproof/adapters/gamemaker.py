"""The reference's Game Maker operations."""

from collections.abc import Callable, Iterable
from pathlib import Path

from packproof_reference import DirectoryStore, Outcome, Refusal
from packproof_reference import gamemaker as codec

from .reading import Reply, RequestLimits, limits_for, reply_for

_BYTE_FOR_BYTE = "latin-1"


def _reply(opened: codec.Opened) -> Reply:
    package = opened.package and codec.package_to_json(opened.package, _BYTE_FOR_BYTE)
    return reply_for(opened) | ({"package": package, "seed": opened.seed} if opened.ok else {})


def _written(encode: Callable[[], Iterable[bytes]], output: str) -> Reply:
    outcome = Outcome()
    try:
        codec.save(encode(), output)
    except Refusal as refusal:
        outcome.refuse(refusal)
    return reply_for(outcome)


def _payloads(folder: str, names: Iterable[str]) -> list[codec.Payload]:
    return [codec.Payload(Path(folder, name)) for name in names]


class GameMaker:
    def ged_read(self, input: str) -> Reply:
        return _reply(codec.read_ged(input))

    def gex_read(self, input: str, store: str, limits: RequestLimits) -> Reply:
        return _reply(codec.read_gex(input, DirectoryStore(store), limits=limits_for(limits)))

    def dat_read(self, input: str, store: str, limits: RequestLimits) -> Reply:
        return _reply(codec.read_dat(input, DirectoryStore(store), limits=limits_for(limits)))

    def gex_install(self, input: str, store: str, limits: RequestLimits = None) -> Reply:
        return reply_for(codec.install(input, DirectoryStore(store), limits=limits_for(limits)))

    def ged_write(self, package: object, output: str) -> Reply:
        return _written(lambda: [codec.encode_ged(codec.package_from_json(package, _BYTE_FOR_BYTE))], output)

    def gex_write(self, package: object, seed: int, input: str, output: str) -> Reply:
        model = codec.package_from_json(package, _BYTE_FOR_BYTE)
        return _written(lambda: codec.encode_gex(model, _payloads(input, model.gex_blocks), seed), output)

    def dat_write(self, seed: int, input: str, output: str) -> Reply:
        names = sorted((path.name for path in Path(input).iterdir()), key=int)
        return _written(lambda: codec.encode_dat(_payloads(input, names), seed), output)
