"""Install packages into a folder of a cache. The comparison of unpackers uses these too."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

NODE = "nodejs=22"
"""The newest libraries need it. All get it, so that two releases differ in nothing else."""

POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>packproof</groupId><artifactId>published-bug</artifactId><version>0</version>
<dependencies>{}</dependencies></project>
"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


class CouldNotRun(Exception):
    """A release could not be installed or checked, which says nothing about the release."""


def run(*command: object, cwd: Path, **variables: str) -> None:
    words, env = [str(word) for word in command], {**os.environ, **variables}
    try:
        done = subprocess.run(
            words, cwd=cwd, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
    except FileNotFoundError:
        raise CouldNotRun(f"{words[0]} is not installed") from None
    if done.returncode:
        print(done.stdout[-2000:], done.stderr[-2000:], file=sys.stderr)
        raise CouldNotRun(f"{Path(words[0]).name} exited {done.returncode}")


def once(folder: Path, *command: object) -> None:
    """Run an install command in a folder, unless it has succeeded there before."""
    if not (folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        run(*command, cwd=folder)
        (folder / "installed").touch()


def conda_install(prefix: Path, *packages: str) -> Path:
    """Make an environment from conda-forge, and give the folder of its programs."""
    history = prefix / "conda-meta/history"  # It is empty until an install has ended.
    if not (history.exists() and history.stat().st_size):
        channel = ["--override-channels", "-c", "conda-forge"]
        run("micromamba", "create", "-y", "-q", "-p", prefix, *channel, *packages, cwd=prefix.parent)
    return prefix / "bin"


def npm_install(folder: Path, *packages: str) -> Path:
    """Give the folder of modules. No package's own scripts are run."""
    quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--prefer-offline"]
    once(folder, "npm", "install", "--prefix", ".", "--ignore-scripts", *quiet, *packages)
    return folder / "node_modules"


def maven_install(folder: Path, *artifacts: str) -> Path:
    """Fetch each group:artifact:version with its dependencies, and give the entry for a class path."""
    wanted = "".join(DEPENDENCY.format(*artifact.split(":")) for artifact in artifacts)
    (folder / "pom.xml").write_text(POM.format(wanted))
    once(folder, "mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib")
    return folder / "lib/*"


def go_build(program: Path, sources: Mapping[str, Path], module: str = "", go: Path | str = "go") -> Path:
    """Build the sources, copied beside the program under the given names, against one module@version."""
    folder = program.parent
    for name, source in sources.items():
        shutil.copy(source, folder / name)
    required = f"require {module.replace('@', ' ')}\n" if module else ""
    (folder / "go.mod").write_text(f"module {program.name}\n{required}")
    # An old Go may not understand the user's GOFLAGS, and one from conda-forge lacks its C compiler.
    run(go, "build", "-o", program, cwd=folder, GOFLAGS="-mod=mod", CGO_ENABLED="0")
    return program
