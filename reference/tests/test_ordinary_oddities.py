"""What real tools leave in and around an archive is read, and the same place cannot hide a second one."""

import gzip
import io
import os
import random
import tarfile
import zipfile

import pytest

from packproof_reference import (
    Cause,
    DirectoryStore,
    MemoryStore,
    extract,
    gamemaker,
    peek_metadata,
    read_level,
)
from packproof_reference.level import writers
from packproof_reference.level.export import export_level
from packproof_reference.openpgp.writer import encrypt
from packproof_reference.zip import writer
from test_reading_bad_input import FILES, tarred, zipped

TAR = gzip.decompress(tarred())
MESSAGE = b"".join(encrypt([tarred()], b"secret", name="", time=0))
CONTAINERS = {"zip": zipped(), "tar.gz": tarred(), "tar": TAR, "openpgp": MESSAGE}
LEFTOVERS = {
    "newline": b"\n",
    "page with a BOM": b"\xef\xbb\xbf<html>" + b"Thank you. " * 100,
    "long page": b"<p>Thank you.</p>" * 40_000,
    "noise": b"!" + random.Random(0).randbytes(2**20),
    "zeros": bytes(300_000),
}


def read(data):
    store = MemoryStore()
    outcome = read_level(data, store, passphrase="secret")
    return outcome.cause or store.files


@pytest.mark.parametrize("leftovers", LEFTOVERS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_leftovers_are_ignored(container, leftovers):
    assert read(CONTAINERS[container] + LEFTOVERS[leftovers]) == FILES


@pytest.mark.parametrize("gap", [b"junk", b"j" * (2**18 - 2)], ids=["near", "across chunks"])
@pytest.mark.parametrize("hidden", CONTAINERS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_an_archive_among_the_leftovers_is_refused(container, hidden, gap):
    cause = read(CONTAINERS[container] + gap + CONTAINERS[hidden] + b"junk")
    assert cause in (Cause.TRAILING_DATA, Cause.AMBIGUOUS)


def test_a_cut_zip_that_holds_a_stored_zip_is_called_cut():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("backup.zip", zipped())
    assert read(data.getvalue()[:-40]) is Cause.TRUNCATED


def test_a_bare_tar_that_is_cut_between_entries_is_refused():
    assert read(TAR[:2048]) is Cause.TRUNCATED


def test_an_entry_inside_a_file_does_not_pass_for_an_old_buffer():
    hidden = tarfile.TarInfo("hidden").tobuf()
    body = gzip.decompress(tarred(FILES | {"backup.tar": hidden}))[:4096]
    assert read(gzip.compress(body + bytes(1024) + body[:1024])) == FILES | {"backup.tar": hidden}
    assert read(gzip.compress(body + bytes(1024) + hidden)) is Cause.TRAILING_DATA


@pytest.mark.parametrize("litter", [".DS_Store", "Thumbs.db", "Desktop.ini", "Icon\r", "__MACOSX/x", "._top"])
@pytest.mark.parametrize("pack", [zipped, tarred])
def test_litter_does_not_hide_the_top_folder(pack, litter):
    data = pack({litter: b""} | {f"top/{name}": content for name, content in FILES.items()})
    assert read(data) == FILES
    assert peek_metadata(data)[1] == FILES["metadata.json"]


@pytest.mark.parametrize("files", [{"Icon\r": b"content"}, {"../Icon\r": b""}, {"My Icon\r": b""}])
def test_only_a_real_folder_icon_is_dropped(files):
    assert read(zipped(FILES | files)) is Cause.UNSAFE_NAME


def test_backslashes_in_a_tar_separate_folders_and_cannot_climb():
    assert read(tarred({name.replace("/", "\\"): content for name, content in FILES.items()})) == FILES
    assert read(tarred(FILES | {"..\\up": b""})) is Cause.UNSAFE_NAME


def test_a_level_in_a_subfolder_is_named():
    outcome = read_level(zipped({"README": b"", "easy/level.json": b""}), MemoryStore())
    assert (outcome.cause, "subfolder 'easy'" in outcome.message) == (Cause.NO_LEVEL, True)


def test_names_that_differ_in_case_are_kept_unless_the_disk_folds_them(tmp_path, monkeypatch):
    files = FILES | {"song.ogg": b"one", "Song.ogg": b"two"}
    assert read(zipped(files)) == files
    assert read(tarred(files | {"./Song.ogg": b"three"})) is Cause.DUPLICATE_NAME
    spelt = DirectoryStore._path
    monkeypatch.setattr(DirectoryStore, "_path", lambda store, name: spelt(store, name.lower()))
    assert read_level(zipped(files), DirectoryStore(tmp_path / "new/out")).cause is Cause.NAME_COLLISION
    assert os.listdir(tmp_path) == []


def test_large_and_small_files_reach_the_folder_alike(tmp_path):
    files = {f"{size}.bin": random.Random(size).randbytes(size) for size in (0, 1, 2**17, 2**17 + 1, 2**21)}
    assert extract(zipped(files), DirectoryStore(tmp_path / "out")).ok
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == files
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("passphrase", [None, b"secret"])
def test_the_writers_zip64_fields(monkeypatch, passphrase):
    import pyzipper

    monkeypatch.setattr(writer, "_ZIP64_FROM", 60)
    data = io.BytesIO()
    writers.write_zip(
        [writers.Member(name, len(each), each) for name, each in FILES.items()], data, passphrase
    )
    assert b"PK\6\6" in data.getvalue()
    assert read(data.getvalue()) == FILES
    with pyzipper.AESZipFile(data) as archive:
        assert {name: archive.read(name, passphrase) for name in archive.namelist()} == FILES


@pytest.mark.parametrize("call", [read_level, extract, gamemaker.read_gex, gamemaker.install])
def test_a_path_in_place_of_a_store_is_explained(call):
    with pytest.raises(TypeError, match=r"DirectoryStore\('out'\)"):
        call(zipped(), "out")


def test_a_string_in_place_of_a_mode_is_explained(tmp_path):
    with pytest.raises(TypeError, match=r"Mode\.named"):
        export_level(tmp_path, tmp_path / "out.zip", "Zip")
