"""The export is enough to judge a reader: the judge here knows only its README.txt and manifest."""

import hashlib
import json
import unicodedata
import zipfile
from collections import Counter

import jsonschema
import pytest

from packproof.adapters import host
from packproof.adapters.reference import Reference
from packproof.cases.catalogue import all_cases
from packproof.cli import main
from packproof.corpus_export import export


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "corpus"
    assert main(["corpus", "export", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def manifest(corpus):
    return json.loads((corpus / "manifest.json").read_bytes())


def within(wanted, found):
    if isinstance(wanted, dict):
        return all(within(value, found.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(wanted) == len(found) and all(map(within, wanted, found))
    return wanted == found


def holds(outcome, reply, store, op, listings):
    def counted(files):
        if op.endswith(".extract"):
            files = [(n.replace("\\", "/"), size, h) for n, size, h in files if size or not n.endswith("\\")]
        named = outcome["match"] != "contents"
        return Counter((unicodedata.normalize("NFC", name) * named, size, h) for name, size, h in files)

    stored = {p.relative_to(store).as_posix(): p.read_bytes() for p in store.rglob("*") if p.is_file()}
    found = counted((name, len(data), hashlib.sha256(data).hexdigest()) for name, data in stored.items())
    wanted = counted((f["name"], f["size"], f["sha256"]) for f in listings.get(outcome.get("files"), []))
    matches = {"exact": wanted == found, "empty": not any(store.iterdir())}
    return matches.get(outcome["match"], wanted <= found) and all(
        any(within(value, reply.get(key)) for value in values)
        for key, values in outcome.get("reply", {}).items()
    )


def wrong_cases(implementation, corpus, manifest, scratch, chosen):
    wrong, tried = set(), 0
    for case in filter(chosen, manifest["cases"]):
        for op, method in host.methods(implementation).items():
            if op in case["expect"]:
                tried += 1
                store = scratch / str(tried)
                store.mkdir()
                reply = host.call(method, case | {"input": str(corpus / case["input"]), "store": str(store)})
                right = [o for o in case["expect"][op]["right"] if o["result"] == reply["result"]]
                if not any(holds(outcome, reply, store, op, manifest["listings"]) for outcome in right):
                    wrong.add(case["id"])
    assert tried > 20
    return wrong


def test_the_manifest_fits_its_schema_and_the_files(corpus, manifest):
    schema = json.loads((corpus / "manifest.schema.json").read_bytes())
    jsonschema.validate(manifest | {"listings": dict(list(manifest["listings"].items())[:20])}, schema)
    ids = {case["id"] for case in manifest["cases"]}
    assert ids | {case["id"] for case in manifest["left_out"]} == set(all_cases())
    for case in manifest["cases"]:
        path = corpus / case["input"]
        assert case["sha256"] == (None if path.is_dir() else hashlib.sha256(path.read_bytes()).hexdigest())
        assert case["requirement"] in manifest["requirements"]
        assert {expect["twin"] for expect in case["expect"].values()} <= ids | {None}, case["id"]
    assert all(not path.is_symlink() and (path.is_file() or path.is_dir()) for path in corpus.rglob("*"))


def test_hostile_files_are_apart_and_aim_at_nothing_real(corpus, manifest):
    group = {case["id"]: case["input"].partition("/")[0] for case in manifest["cases"]}
    assert {group[id] for id in group if {"path", "link", "bomb"} & set(id.split("."))} == {"hostile"}
    assert (group["zip.read.plain"], group["zip.golden.info-zip"]) == ("ordinary", "golden")
    with zipfile.ZipFile(corpus / "hostile/zip.path.absolute/level.zip") as archive:
        assert [name.split("/")[1] for name in archive.namelist() if name[0] == "/"] == ["packproof-nowhere"]


def test_gigabyte_cases_come_only_on_request(manifest):
    assert {"zip.default.total-at", "zip.bomb.directory"} <= {case["id"] for case in manifest["left_out"]}


def test_the_reference_is_right_by_the_manifest(corpus, manifest, tmp_path):
    def quick(case):
        return not case["bomb"] and case["limits"] and "many" not in case["id"]

    assert wrong_cases(Reference(), corpus, manifest, tmp_path, quick) == set()


def test_a_reader_that_loses_empty_files_is_wrong_by_the_manifest(corpus, manifest, tmp_path):
    class Forgetful:
        def archive_extract(self, input, store):
            with zipfile.ZipFile(input) as archive:
                archive.extractall(store, [entry for entry in archive.infolist() if entry.file_size])
            return "Ok"

    def sound_zip(case):
        return case["requirement"] == "READ-2" or case["id"] in golden

    golden = {id for id in all_cases() if id.startswith("zip.golden") and not id.endswith("deflate64")}
    wrong = wrong_cases(Forgetful(), corpus, manifest, tmp_path, sound_zip)
    assert golden | {"zip.read.empty-file"} <= wrong
    assert "zip.read.plain" not in wrong


def test_formats_narrow_it(tmp_path):
    assert main(["corpus", "export", str(tmp_path), "--formats", "ged"]) == 0
    assert {path.name for path in tmp_path.glob("*/*/*")} <= {"package.ged", "package.gmp"}
    assert main(["corpus", "export", str(tmp_path / "other"), "--formats", "rar"]) == 2


def test_nothing_is_overwritten(tmp_path, capsys):
    (tmp_path / "README.txt").write_text("mine")
    assert main(["corpus", "export", str(tmp_path)]) == 2
    assert "is not empty" in capsys.readouterr().err
    assert main(["corpus", "export", str(tmp_path / "README.txt")]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_export_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_COPIED", ("README.txt", "missing"))
    assert main(["corpus", "export", str(tmp_path / "corpus"), "--formats", "ged"]) == 2
    assert list(tmp_path.iterdir()) == []
