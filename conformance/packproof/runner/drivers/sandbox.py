"""bubblewrap with a read-only root. It guards against accidents, not against a hostile implementation."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import replace

from packproof.errors import UsageError
from packproof.runner.settings import IMPLEMENTATIONS, Settings


def bubblewrap(writable: Iterable[str | os.PathLike[str]]) -> list[str]:
    """The words to put before a command so that it can write only under `writable`."""
    program = shutil.which("bwrap")
    if program is None:
        raise UsageError("the sandbox needs bubblewrap, which runs on Linux: apt-get install bubblewrap")
    words = [program, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for path in map(os.path.realpath, writable):
        words += ["--bind", path, path]
    words += ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--"]
    trial = subprocess.run([*words, "true"], capture_output=True, text=True, errors="replace", check=False)
    if trial.returncode:
        raise UsageError(f"bubblewrap cannot start a sandbox here: {trial.stderr.strip()}")
    return words


def is_third_party(settings: Settings) -> bool:
    return any(getattr(settings, name) is not None for name in IMPLEMENTATIONS)


def guarded(settings: Settings) -> Settings:
    """A mutated name can point anywhere, so a third party meets one only in the sandbox."""
    if settings.disposable or not is_third_party(settings):
        return settings
    try:
        bubblewrap(settings.allow_write)
    except UsageError as error:
        raise UsageError(
            f"{error}\nFuzz inputs can make an unpacker overwrite any file. "
            "On a machine that you can throw away, --disposable does without the sandbox."
        ) from None
    return replace(settings, sandbox=True)
