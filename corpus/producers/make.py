"""Writes one golden file with a Python library: `make.py PRODUCER OUTPUT`, or `make.py version NAME`."""

import os
import shutil
import sys
import tarfile
from importlib import metadata
from pathlib import Path

import pgpy
import pysequoia
import pyzipper

from packproof_corpus.content import CONTENTS, PACKAGE, SEED
from packproof_reference import gamemaker

SOURCE = Path("source")
INNER = Path("level.tar.gz")
PASSPHRASE = os.environ.get("PASSPHRASE", "")


def with_tarfile(output):
    def anonymous(entry):
        return entry.replace(uid=1000, gid=1000, uname="author", gname="author", deep=False)

    with tarfile.open(output, "w:gz") as archive:
        archive.add(SOURCE, ".", filter=anonymous)


def with_pyzipper(output):
    with pyzipper.AESZipFile(output, "w", pyzipper.ZIP_DEFLATED, encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(PASSPHRASE.encode())
        for path in sorted(SOURCE.rglob("*")):
            if path.is_file():
                archive.write(path, path.relative_to(SOURCE))


def with_pgpy(output):
    output.write_bytes(bytes(pgpy.PGPMessage.new(INNER.read_bytes(), format="b").encrypt(PASSPHRASE)))


def with_pysequoia(output):
    output.write_bytes(pysequoia.encrypt(INNER.read_bytes(), passwords=[PASSPHRASE], armor=False))


def package(**changes):
    return gamemaker.package_from_json(PACKAGE | changes, "latin-1")


def payloads(kind):
    return [gamemaker.Payload(SOURCE / name) for name in CONTENTS[kind]]


ACTIONS = {
    "version": lambda name: print(metadata.version(str(name))),
    "zipfile": lambda output: shutil.make_archive(output.stem, "zip", SOURCE),
    "tarfile": with_tarfile,
    "pyzipper": with_pyzipper,
    "pgpy": with_pgpy,
    "pysequoia": with_pysequoia,
    "ged": lambda output: output.write_bytes(gamemaker.encode_ged(package(editable=1))),
    "gex": lambda output: gamemaker.save(gamemaker.encode_gex(package(), payloads("gex"), SEED), output),
    "dat": lambda output: gamemaker.save(gamemaker.encode_dat(payloads("dat"), SEED), output),
}

if __name__ == "__main__":
    ACTIONS[sys.argv[1]](Path(sys.argv[2]))
