"""Install one release of a library into the cache, and give the command that runs its adapter."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ADAPTERS = Path(__file__).resolve().parent / "adapters"

POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>packproof</groupId><artifactId>published-bug</artifactId><version>0</version>
<dependencies>{}</dependencies></project>
"""
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


class CouldNotRun(Exception):
    """A release could not be installed or checked, which says nothing about its bug."""


@dataclass(frozen=True)
class Release:
    registry: str
    package: str
    version: str

    @property
    def name(self) -> str:
        package = self.package.lstrip("@").replace("/", "-").split(":")[-1]
        return f"{self.registry}-{package}-{self.version}"


def run(*command: object, cwd: Path) -> None:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL)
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


def npm(release: Release, call: str, folder: Path) -> list[object]:
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--prefer-offline"]
    once(folder, "npm", "install", "--prefix", ".", *quiet, f"{release.package}@{release.version}")
    # The newest libraries need Node 22. All get it, so that a pair differs only in the release.
    node = folder.parent / "node22"
    if not (node / "bin/node").exists():
        run("micromamba", "create", "-y", "-q", "-p", node, "-c", "conda-forge", "nodejs=22", cwd=folder)
    return [node / "bin/node", ADAPTERS / "npm.js", folder, call]


def pypi(release: Release, call: str, folder: Path) -> list[object]:
    wanted = f"{release.package}=={release.version}"
    once(folder, sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", "lib", wanted)
    return [sys.executable, "-I", "-S", "-B", ADAPTERS / "pypi.py", folder / "lib", call]


def maven(release: Release, call: str, folder: Path) -> list[object]:
    wanted = DEPENDENCY.format(*release.package.split(":"), release.version)
    if call == "plexus-3-zip":  # It expects Maven to provide its logger.
        wanted += DEPENDENCY.format("org.codehaus.plexus", "plexus-container-default", "1.0-alpha-30")
    (folder / "pom.xml").write_text(POM.format(wanted))
    once(folder, "mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib")
    source, classes = ADAPTERS / "Maven.java", folder.parent / "java-classes"
    built = classes / "Maven.class"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        run("javac", "-d", classes, source, cwd=folder)
    path = os.pathsep.join([str(classes), str(folder / "lib/*")])
    # A small young generation keeps garbage from being taken for memory that the library holds.
    return ["java", "-XX:+UseSerialGC", "-Xmn16m", "-XX:-UsePerfData", "-cp", path, "Maven", call]


def cargo(release: Release, call: str, folder: Path) -> list[object]:
    source, program = ADAPTERS / "cargo.rs", folder / "adapter"
    if program.exists() and program.stat().st_mtime >= source.stat().st_mtime:
        return [program, call]
    template = (ADAPTERS / "Cargo.toml.in").read_text()
    feature = '"subject/deflate"' if release.package == "zip" else ""
    (folder / "Cargo.toml").write_text(template.format(package=release.package, source=source, zip=feature))
    # Faulty releases are often yanked, and only this way of asking gives a yanked one.
    once(folder, "cargo", "update", "-q", release.package, "--precise", release.version)
    target = folder.parent / "cargo-target"
    run("cargo", "build", "-q", "--target-dir", target, "--features", f"use-{release.package}", cwd=folder)
    shutil.copy(target / "debug/adapter", program)
    return [program, call]


def go(release: Release, call: str, folder: Path) -> list[object]:
    sources, program = [ADAPTERS / "go/main.go", ADAPTERS / f"go/{call}.go"], folder / "adapter"
    if program.exists() and all(program.stat().st_mtime >= source.stat().st_mtime for source in sources):
        return [program]
    for source in sources:
        shutil.copy(source, folder)
    (folder / "go.mod").write_text(f"module adapter\n\nrequire {release.package} v{release.version}\n")
    run("go", "build", "-mod=mod", "-o", program, cwd=folder)
    return [program]


INSTALLERS = {"npm": npm, "pypi": pypi, "maven": maven, "cargo": cargo, "go": go}


def adapter_command(release: Release, call: str, cache: Path) -> list[str]:
    folder = cache / release.name
    folder.mkdir(parents=True, exist_ok=True)
    return [str(word) for word in INSTALLERS[release.registry](release, call, folder)]
