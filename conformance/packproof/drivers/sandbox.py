"""bubblewrap with a read-only root. It guards against accidents, not against a hostile implementation."""

import os
import shutil
import subprocess
from collections.abc import Iterable

from ..errors import UsageError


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
