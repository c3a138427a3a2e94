"""The reference's reading operations."""

from collections.abc import Mapping
from pathlib import Path

import packproof_reference as reference
from packproof.model.protocol import UNSUPPORTED

Reply = dict[str, object]
RequestLimits = Mapping[str, int] | None


def reply_for(outcome: reference.Outcome) -> Reply:
    cause = outcome.cause and outcome.cause.slug
    return {"result": outcome.result.value, "message": outcome.message, "cause": cause}


def limits_for(limits: RequestLimits) -> reference.Limits:
    return reference.Limits(**limits or {})


class Reading:
    def level_read(self, input: str, store: str, passphrase: str | None, limits: RequestLimits) -> Reply:
        target = reference.DirectoryStore(store)
        return reply_for(
            reference.read_level(input, target, passphrase=passphrase, limits=limits_for(limits))
        )

    def archive_extract(self, input: str, store: str, passphrase: str | None, limits: RequestLimits) -> Reply:
        target = reference.DirectoryStore(store)
        try:
            outcome = reference.extract(input, target, passphrase=passphrase, limits=limits_for(limits))
        except FileExistsError as error:  # The output folder was not empty.
            return {"result": UNSUPPORTED, "message": str(error)}
        return reply_for(outcome)

    def level_sniff(self, input: str) -> Reply:
        with open(input, "rb") as file:
            return {"result": "Ok", "format": reference.sniff(file.read(8)).value}

    def level_peek(self, input: str, store: str, limits: RequestLimits) -> Reply:
        outcome, document = reference.peek_metadata(input, limits=limits_for(limits))
        if outcome.metadata and document is not None:
            Path(store, outcome.metadata).write_bytes(document)
        return reply_for(outcome)
