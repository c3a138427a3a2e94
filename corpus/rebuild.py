"""Makes golden files again from recipes.toml, and records them in the manifest.

Encrypted files get new salts each time, so name the ones that you mean. With none named, all are made.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packproof_corpus.content import CONTENTS
from packproof_corpus.manifest import GOLDEN, MANIFEST

HERE = Path(__file__).resolve().parent
RECIPES = tomllib.loads((HERE / "recipes.toml").read_text(encoding="utf-8"))
TIME = 1704164646


def shell(command, folder, passphrase=None):
    """With a bare environment and an empty home, so that nobody's own settings shape a file."""
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NODE_PATH": os.pathsep.join([str(Path("node_modules").resolve()), os.environ.get("NODE_PATH", "")]),
        "HOME": str(folder),
        "LC_ALL": "C.UTF-8",
        "TZ": "UTC",
        **({"PASSPHRASE": passphrase} if passphrase else {}),
    }
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        umask=0o022,
    )
    if done.returncode:
        sys.exit(f"{command}\nexited with status {done.returncode}:\n{done.stderr}")
    return done.stdout.strip()


def lay_out(files, scratch):
    shutil.copytree(HERE / "producers", scratch / "producers")
    source = scratch / "source"
    source.mkdir()
    for name, data in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(data)
    for path in (source, *source.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
        os.utime(path, (TIME, TIME))


def build(id, destination):
    """Replaces `destination` with a folder that holds the golden, and returns its manifest entry."""
    recipe = {"passphrase": None} | RECIPES["golden"][id]
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(CONTENTS[recipe["content"]], Path(scratch))
        version = shell(RECIPES["versions"][recipe["producer"]], scratch)
        shell(recipe["command"], scratch, recipe["passphrase"])
        if destination.exists():
            shutil.rmtree(destination)
        destination.mkdir(parents=True)
        shutil.move(Path(scratch, recipe["name"]), destination)
    made = {p.relative_to(destination).as_posix(): p for p in destination.rglob("*") if p.is_file()}
    hashes = {name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in made.items()}
    return {"id": id, **recipe, "version": version, "sha256": hashes}


def record(entries):
    contents = {
        key: {
            name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for name, data in files.items()
        }
        for key, files in CONTENTS.items()
    }
    golden = [entries[id] for id in RECIPES["golden"] if id in entries]
    text = json.dumps({"contents": contents, "golden": golden}, indent=1, sort_keys=True, ensure_ascii=False)
    MANIFEST.write_text(text + "\n", encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", metavar="ID")
    ids = parser.parse_args().ids or list(RECIPES["golden"])
    if unknown := [id for id in ids if id not in RECIPES["golden"]]:
        parser.error(f"recipes.toml has no {unknown[0]}")
    known = json.loads(MANIFEST.read_bytes())["golden"] if MANIFEST.exists() else []
    entries = {entry["id"]: entry for entry in known}
    for id in ids:
        entries[id] = build(id, GOLDEN / id)
        record(entries)
        print(id, entries[id]["producer"], entries[id]["version"])


if __name__ == "__main__":
    main()
