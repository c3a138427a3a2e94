"""Exporting a level in any of the seven modes: the whole output, or nothing."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from ..container import Progress
from ..limits import DEFAULT_LIMITS, SEVEN_ZIP_PASSPHRASE_BYTES, Budget, Limits
from ..results import Cause, Outcome, Refusal
from ..store import DirectoryStore, all_or_nothing, make_folders, place
from ..streams import file_chunks
from . import builder, writers
from .modes import Mode, mode_for
from .report import Report
from .sources import Sources
from .writers import Member


@dataclass
class Export(Outcome):
    """`files` has the size of each entry that was written, in order."""

    mode: Mode = Mode.FOLDER
    report: Report = field(default_factory=Report)


def export_level(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    mode: Mode | None = None,
    *,
    passphrase: str | None = None,
    roots: Iterable[str | os.PathLike[str]] = (),
    limits: Limits = DEFAULT_LIMITS,
    strict: bool = False,
    progress: Progress | None = None,
) -> Export:
    """Writes the level in the folder `source` to `output`. With no mode, the output's name picks one.

    Files outside `source` are read only under `roots`. With `strict`, nothing is written unless the
    report is clean and there are no notes. Trouble with the level is in the result.
    Only I/O errors, an output that is already there among them, and the caller's own mistakes raise.
    """
    output = Path(output)
    if not isinstance(mode, Mode | None):
        raise TypeError(f"mode must be a Mode, such as Mode.ZIP or Mode.named('Zip'), not {mode!r}")
    mode = mode or mode_for(output, has_passphrase=bool(passphrase))
    _check_arguments(Path(source), output, mode, passphrase, roots)
    secret = (passphrase or "").encode(errors="surrogateescape")
    export = Export(mode=mode)
    try:
        if mode.is_protected and not secret:
            raise Refusal(Cause.NO_PASSPHRASE, f"{mode.published_name} needs a passphrase")
        plan = builder.build(Sources(source, roots), mode, limits)
        export.report = plan.report
        if mode is Mode.ZIP_ENCRYPTED and len(secret) > SEVEN_ZIP_PASSPHRASE_BYTES:
            export.note(
                f"7-Zip cannot open a zip whose passphrase is over {SEVEN_ZIP_PASSPHRASE_BYTES} bytes."
            )
        if strict and (export.notes or not plan.report.is_clean):
            raise Refusal(Cause.NOT_CLEAN, "the export is strict, and it has warnings")
        members = list(_members(plan, mode, secret, progress))
        _check_limits(members, mode, limits)
        if mode.is_folder:
            _write_folder(members, output)
        else:
            _write_file(members, output, mode, secret)
    except Refusal as refusal:
        export.refuse(refusal)
        return export
    export.files = {member.name: member.size for member in members}
    export.level, export.metadata = "level.json", "metadata.json" if plan.metadata else None
    return export


def _check_arguments(source: Path, output: Path, mode: Mode, passphrase: str | None, roots: object) -> None:
    if passphrase and not mode.is_protected:
        raise ValueError(f"a passphrase was given, but {mode.published_name} protects nothing")
    if isinstance(roots, str):  # Its characters would be the roots, and "/" is one of them.
        raise TypeError("roots is a list of folders, not one string")
    os.scandir(source).close()
    is_empty_folder = mode.is_folder and output.is_dir() and not any(output.iterdir())
    if os.path.lexists(output) and not is_empty_folder:
        raise FileExistsError(errno.EEXIST, "already exists, and is never overwritten", str(output))


def _members(plan: builder.Plan, mode: Mode, secret: bytes, progress: Progress | None) -> Iterator[Member]:
    if plan.metadata:
        yield Member("metadata.json", len(plan.metadata), plan.metadata, progress)
    level = Member("level.json", len(plan.level), plan.level, progress)
    if mode is Mode.FOLDER_PROTECTED_LEVEL:
        message = b"".join(_encrypted(level.chunks(), secret, level.name))
        level = Member("level.json.gpg", len(message), message)
    yield level
    for name, file in plan.files.items():
        yield Member(name, file.size, file.real_path, progress)


def _check_limits(members: list[Member], mode: Mode, limits: Limits) -> None:
    """Counts as the reader will, which in a folder counts the subfolders too."""
    budget = Budget(limits)
    for member in members:
        try:
            budget.add_entry(member.size)
        except Refusal as refusal:
            refusal.entry = member.name
            raise
    if mode.is_folder:
        folders = {folder for member in members for folder in PurePosixPath(member.name).parents[:-1]}
        limits.check_count(len(members) + len(folders))


def _write_folder(members: list[Member], output: Path) -> None:
    store = DirectoryStore(output)
    try:
        store.commit({member.name: store.stage(member.chunks()) for member in members})
    finally:
        store.discard()


def _write_file(members: list[Member], output: Path, mode: Mode, secret: bytes) -> None:
    nearest = next(folder for folder in output.absolute().parents if folder.exists())
    with tempfile.TemporaryDirectory(prefix=".packproof-", dir=nearest) as staging:
        staged = Path(staging, "export")
        with staged.open("xb") as file:
            _write_archive(members, file, mode, secret, staging)
        with all_or_nothing() as created:
            make_folders(output.absolute().parent, created)
            place(str(staged), str(output), created)


def _write_archive(members: list[Member], file: BinaryIO, mode: Mode, secret: bytes, staging: str) -> None:
    if mode is Mode.TAR_GZ:
        file.writelines(writers.tar_gz(members))
    elif mode is Mode.TAR_GZ_PROTECTED:
        file.writelines(_encrypted(writers.tar_gz(members), secret, "level.tar.gz"))
    elif mode is Mode.ZIP_PROTECTED:
        # Without seeking, a stored entry would need a data descriptor, which streaming readers refuse.
        with tempfile.TemporaryFile(dir=staging) as plain:
            writers.write_zip(members, plain)
            file.writelines(_encrypted(file_chunks(plain, 0, plain.tell()), secret, "level.zip"))
    else:
        writers.write_zip(members, file, secret if mode is Mode.ZIP_ENCRYPTED else None)


def _encrypted(content: Iterable[bytes], secret: bytes, name: str) -> Iterator[bytes]:
    from ..openpgp.writer import encrypt  # Plain modes need not wait for the ciphers to load.

    return encrypt(content, secret, name=name, time=writers.TIME)
