"""Tells each layer's format by its first bytes, and goes inward."""

from contextlib import suppress
from typing import Final

from packproof.model.results import Skip

from .fields import Cursor, Ended, Field
from .gamemaker import dissect_gamemaker
from .inflating import MOST_BYTES
from .openpgp import dissect_openpgp
from .tar import dissect_gzip, dissect_tar
from .zip import dissect_zip

_MOST_LAYERS: Final = 4


def dissect(data: bytes, passphrase: str | None = None, gamemaker: str | None = None) -> list[Field]:
    """`gamemaker` is ged, gex or dat if the file is one, which its bytes do not always tell."""
    fields: list[Field] = []
    layer = "the file"
    with suppress(Ended, Skip):  # Skip: this host lacks the cipher.
        for _ in range(_MOST_LAYERS):
            cursor = Cursor(data, layer, fields)
            data = b""
            if gamemaker:
                dissect_gamemaker(cursor, gamemaker)
            elif cursor.data.startswith(b"\x1f\x8b"):
                data, layer = dissect_gzip(cursor), "the content of the gzip"
            elif cursor.data.startswith(b"PK"):
                dissect_zip(cursor, passphrase)
            elif cursor.data[257:262] == b"ustar" or (
                fields and fields[-1].record.startswith(("gzip", "after"))
            ):
                dissect_tar(cursor)
            elif cursor.data[:1] in b"\x84\x85\x8c\x8d\xa3\xa8\xac\xc1\xc3\xc8\xca\xcb\xd2":
                data, layer = dissect_openpgp(cursor, passphrase), "the decrypted content"
            else:
                dissect_zip(cursor, passphrase)  # It may stand behind other bytes.
            if not data:
                break
    if cursor.layer != "the file" and len(cursor.data) > MOST_BYTES and fields[-1].actual == "whole":
        fields[-1] = fields[-1]._replace(value="too large to show", actual="")  # We cut it, not its writer.
    return fields
