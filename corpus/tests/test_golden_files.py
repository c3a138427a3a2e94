"""The golden files are what the manifest says, by the word of readers that are not the reference."""

import getpass
import gzip
import hashlib
import io
import json
import runpy
import socket
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from packproof_corpus.content import CONTENTS
from packproof_corpus.manifest import GOLDEN, MANIFEST, golden_files

REBUILD = runpy.run_path(str(Path(__file__).parent.parent / "rebuild.py"))


def each(*formats):
    chosen = [golden for golden in golden_files() if not formats or golden.format in formats]
    return pytest.mark.parametrize("golden", chosen, ids=lambda golden: golden.id)


def tree(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def untar(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return {e.name.removeprefix("./"): archive.extractfile(e).read() for e in archive if e.isfile()}


def test_the_manifest_lists_every_file_with_its_hash():
    listed = {f"{g.id}/{name}": digest for g in golden_files() for name, digest in g.sha256.items()}
    assert listed == {name: hashlib.sha256(data).hexdigest() for name, data in tree(GOLDEN).items()}


def test_the_manifest_follows_the_recipes_and_the_content():
    recipes = REBUILD["RECIPES"]["golden"]
    assert [golden.id for golden in golden_files()] == list(recipes)
    for golden in golden_files():
        assert recipes[golden.id].items() <= vars(golden).items()
        assert golden.version[0].isdigit()
    assert json.loads(MANIFEST.read_bytes())["contents"] == {
        key: {n: {"size": len(d), "sha256": hashlib.sha256(d).hexdigest()} for n, d in files.items()}
        for key, files in CONTENTS.items()
    }


@each("tar.gz")
def test_a_tar_holds_its_content_and_no_real_owner(golden):
    assert untar(golden.path.read_bytes()) == golden.files
    with tarfile.open(golden.path) as archive:
        owners = {name for entry in archive for name in (entry.uname, entry.gname)}
    # git writes "root" whoever runs it.
    assert owners <= ({"root"} if golden.producer == "git" else {"", "author"})


@each("zip", "zip-aes")
def test_a_zip_holds_its_content(golden, tool, tmp_path):
    # bsdtar judges 7-Zip's files, but has no Deflate64.
    if golden.producer != "7-Zip":
        command = [tool("7zz"), "x", f"-p{golden.passphrase}", f"-o{tmp_path}", golden.path]
    elif golden.id.endswith("deflate64"):
        command = [tool("unzip"), "-q", golden.path, "-d", tmp_path]
    else:
        command = [tool("bsdtar"), "--passphrase", str(golden.passphrase), "-xf", golden.path, "-C", tmp_path]
    subprocess.run(command, check=True, capture_output=True, env={"LC_ALL": "C.UTF-8"})
    assert tree(tmp_path) == golden.files


@each("zip", "zip-aes")
def test_a_zip_declares_the_encoding_of_its_names(golden):
    """Otherwise more than one reading would be right."""
    with zipfile.ZipFile(golden.path) as archive:
        assert all(entry.filename.isascii() or entry.flag_bits & 0x800 for entry in archive.infolist())


@pytest.mark.parametrize(
    "golden",
    # GnuPG 2.2 is not relied on for AEAD.
    [g for g in golden_files() if g.format == "openpgp" and not g.id.endswith(("ocb", "aead"))],
    ids=lambda golden: golden.id,
)
def test_a_message_holds_its_content(golden, tool, tmp_path):
    if golden.producer == "GnuPG":
        command = [tool("rnp"), "--output", "-", "--password"]
    else:
        command = [tool("gpg"), "--batch", "--no-autostart", "--no-symkey-cache", "--passphrase"]
    command += [golden.passphrase, "--homedir", tmp_path, "-d", golden.path]
    inner = subprocess.run(command, check=True, capture_output=True).stdout
    if golden.name == "level.zip.gpg":
        with zipfile.ZipFile(io.BytesIO(inner)) as archive:
            assert {e.filename: archive.read(e) for e in archive.infolist() if not e.is_dir()} == golden.files
    else:
        assert untar(inner) == golden.files


def test_nothing_names_this_machine():
    private = [str(Path.home()), str(Path(__file__).parent), "/tmp/", f"{getpass.getuser()}@"]
    private.append(f"@{socket.gethostname()}")
    for name, data in (tree(GOLDEN) | {"manifest": MANIFEST.read_bytes()}).items():
        plain = gzip.decompress(data) if name.endswith(".gz") else data
        assert not [text for text in private if len(text) > 4 and text.encode() in plain], name


def test_the_script_makes_a_file_again(tool, tmp_path):
    tool("tar")
    entry = REBUILD["build"]("tar.golden.gnu-tar", tmp_path / "made")
    data = (tmp_path / "made" / "level.tar.gz").read_bytes()
    assert entry["sha256"] == {"level.tar.gz": hashlib.sha256(data).hexdigest()}
    assert untar(data) == CONTENTS["long-name"]
