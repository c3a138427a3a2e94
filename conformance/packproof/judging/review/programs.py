"""tar, gpg and 7zz, used as the game's docs tell players to use them.

They write to disk, so they are given only files that the reference has found sound and safe.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Final

from packproof import trees
from packproof.text import shortened

_SECONDS: Final = 600
_LONGEST_7ZIP_PASSPHRASE: Final = 99


class ProgramError(Exception):
    pass


def can_use(program: str, passphrase: bytes) -> bool:
    """A passphrase goes in as a line of input, where no other user can see it."""
    too_long = program == "7zz" and len(passphrase) > _LONGEST_7ZIP_PASSPHRASE
    return bool(shutil.which(program)) and not too_long and b"\n" not in passphrase


def unpack(program: str, archive: Path, passphrase: bytes) -> dict[str, str]:
    """The SHA-256 of each file that `tar` or `7zz` gives."""
    with tempfile.TemporaryDirectory(prefix="packproof-") as scratch:
        target = Path(scratch, "files")
        target.mkdir()
        arguments = ["-xzf", archive, "-C", target] if program == "tar" else ["x", f"-o{target}", archive]
        _run(program, [str(argument) for argument in arguments], passphrase)
        nodes = trees.snapshot(target, Path(scratch), largest=2**62)
    return {
        os.fsencode(name).decode(errors="replace"): node.sha256
        for name, node in nodes.items()
        if node.kind != "folder"
    }


def decrypt(message: Path, passphrase: bytes) -> str:
    """The SHA-256 of what `gpg -d` gives."""
    with tempfile.TemporaryDirectory(prefix="packproof-") as home:
        plain = Path(home, "plain")
        alone = ["--homedir", home, "--batch", "--no-autostart", "--pinentry-mode", "loopback"]
        _run("gpg", [*alone, "--passphrase-fd", "0", "-o", str(plain), "-d", str(message)], passphrase)
        with plain.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _run(program: str, arguments: list[str], passphrase: bytes) -> None:
    try:
        done = subprocess.run(
            [program, *arguments],
            input=passphrase + b"\n",
            capture_output=True,
            env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C.UTF-8"},
            timeout=_SECONDS,
            start_new_session=True,  # With no terminal to prompt at.
        )
    except subprocess.TimeoutExpired:
        raise ProgramError(f"it did not finish in {_SECONDS} s") from None
    if done.returncode:
        words = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
        raise ProgramError(f"exit status {done.returncode}: {shortened(words, 200)}")
