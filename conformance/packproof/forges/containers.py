"""What the archive cases share: the plain level, the containers that it goes in, and common expectations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

from packproof.model.content import Content
from packproof.model.context import Context
from packproof.model.members import Member
from packproof.model.outcomes import Expect
from packproof.model.trial import Folder, Trial

from . import gzip, openpgp, tar, zip
from .plain import LOCK, PASSPHRASE, members
from .zipcipher import Aes


@dataclass(frozen=True)
class Container:
    """A container that any list of members can be put in."""

    prefix: str
    format: str
    pack: Callable[[Context, Sequence[Member]], Content | Folder]
    name: Callable[[Context], str | None] = lambda _: None
    passphrase: str | None = None
    needs: tuple[str, ...] = ()

    def trial(self, context: Context, members: Sequence[Member], expect: Expect, **options: Any) -> Trial:
        return self.holding(context, self.pack(context, members), expect, **options)

    def holding(self, context: Context, input: Content | Folder, expect: Expect, **options: Any) -> Trial:
        usual: dict[str, Any] = {"name": self.name(context), "passphrase": self.passphrase}
        return Trial(input, expect, **usual | options)


def _zip(_: Context, members: Sequence[Member], **fields: Any) -> bytes:
    return zip.archive(zip.entries(members, **fields))


def _tar(_: Context, members: Sequence[Member]) -> bytes:
    return gzip.member(tar.archive(tar.entries(members)))


def _reads_only_zip(context: Context) -> bool:
    return "zip" in context.formats and "tar.gz" not in context.formats


def inner(context: Context, files: Sequence[Member] | None = None) -> bytes:
    """The archive that goes inside OpenPGP: a tar.gz, unless only zip is declared."""
    return (_zip if _reads_only_zip(context) else _tar)(context, members() if files is None else files)


ZIP: Final = Container("zip", "zip", _zip)
TAR: Final = Container("tar", "tar.gz", _tar)
FOLDER: Final = Container("folder", "folder", lambda _, members: Folder(members))
AES: Final = Container("aes", "zip-aes", partial(_zip, cipher=Aes(PASSPHRASE)), passphrase=PASSPHRASE)
PGP: Final = Container(
    "openpgp",
    "openpgp",
    lambda context, members: LOCK.message(openpgp.literal(inner(context, members))),
    lambda context: "level.zip.gpg" if _reads_only_zip(context) else None,
    PASSPHRASE,
)
PGP_ZIP: Final = Container(
    "openpgp.zip",
    "openpgp",
    lambda context, members: LOCK.message(openpgp.literal(_zip(context, members))),
    lambda _: "level.zip.gpg",
    PASSPHRASE,
    ("zip",),
)
BOTH: Final = (ZIP, TAR)
EVERY_ARCHIVE: Final = (ZIP, TAR, AES, PGP, PGP_ZIP)
