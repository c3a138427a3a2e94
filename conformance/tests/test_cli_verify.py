"""`packproof verify` for levels."""

import json
import subprocess
import warnings
import zipfile
from pathlib import Path

import pytest

from packproof.cli import main
from packproof.forges.folder import lay
from packproof.forges.levels import local, with_songs
from packproof.judging.review import programs
from packproof.judging.review.causes import REQUIREMENT_OF
from packproof.judging.review.examine import Examination
from packproof.judging.review.verdicts import verification
from packproof_reference import Cause
from packproof_reference.level.modes import Mode


@pytest.fixture(autouse=True)
def level(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PACKPROOF_PASSPHRASE", raising=False)
    lay(tmp_path / "level", with_songs(local("audio/song.ogg")).inside())


@pytest.fixture
def verify(capsys):
    def run(*arguments):
        capsys.readouterr()
        status = main(["verify", "--json", *arguments])
        report = json.loads(capsys.readouterr().out)
        verdicts = {row["requirement"]: row["verdict"] for row in report["rules"]}
        return status, {number: v for number, v in verdicts.items() if v in ("fail", "warn")}, report

    return run


def write_zip(*names):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile("out.zip", "w") as archive:
        for name in names:
            info = zipfile.ZipInfo(name)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, "{ }")
    return Path("out.zip")


def test_every_cause_has_a_rule_that_is_shown():
    assert REQUIREMENT_OF.keys() == set(Cause)
    assert set(REQUIREMENT_OF.values()) <= verification(Examination(), is_level=True).statements.keys()


@pytest.mark.parametrize(
    ("mode", "readers"),
    [
        ("Folder", "the file system"),
        ("FolderProtectedLevel", "the file system, pgpy, gpg"),
        ("TarGz", "tarfile, tar"),
        ("TarGzProtected", "pgpy, gpg, tarfile, tar"),
        ("Zip", "zipfile, 7zz"),
        ("ZipProtected", "pgpy, gpg, zipfile, 7zz"),
        ("ZipEncrypted", "pyzipper, 7zz"),
    ],
)
def test_what_pack_writes_passes_every_reader(monkeypatch, tool, verify, mode, readers):
    for program in ("tar", "gpg", "7zz"):
        tool(program)
    monkeypatch.setenv("PACKPROOF_PASSPHRASE", " пароль " * Mode.named(mode).is_protected)
    assert main(["pack", "level", "-o", "out", "--mode", mode]) == 0
    status, broken, report = verify("out", "--strict")
    assert (status, broken, report["notes"]) == (0, {}, [])
    assert ", ".join(report["readers"][1:]) == readers


@pytest.mark.parametrize(
    "command",
    [
        "tar -czf ../out -C . .",
        "zip -qr - . > ../out",
        "7zz a -tzip -mem=AES256 -psecret ../out.zip . && mv ../out.zip ../out",
        "tar -czf - . | gpg --homedir .. --batch --no-autostart --pinentry-mode loopback --passphrase secret "
        "--s2k-count 65536 --cipher-algo AES256 -c > ../out",
    ],
)
def test_the_published_handmade_forms_only_warn(monkeypatch, tool, verify, command):
    for program in ("tar", "zip", "gpg", "7zz"):
        tool(program)
    subprocess.run(command, shell=True, cwd="level", check=True, capture_output=True)
    monkeypatch.setenv("PACKPROOF_PASSPHRASE", "secret")
    assert verify("out")[:2] == (0, {"EXPORT-8": "warn"})
    assert verify("out", "--strict")[:2] == (1, {"EXPORT-8": "fail"})


@pytest.mark.parametrize(
    ("names", "status", "broken"),
    [
        (["level.json", "../packproof-escape.txt"], 1, {"PATH-1": "fail"}),
        (["level.json", "level.json"], 1, {"EXPORT-6": "fail"}),
        (["level.json", "a\\b"], 1, {"EXPORT-6": "fail"}),
        (["wrapper/level.json"], 1, {"EXPORT-3": "fail"}),
        (["level.json", "what?"], 0, {"EXPORT-10": "warn"}),
        (["level.json", "A", "a"], 0, {"EXPORT-10": "warn"}),
        # The reference stops at the collision, which must not hide what comes after it.
        (
            ["level.json", "A", "a", "b/../../packproof-escape.txt"],
            1,
            {"EXPORT-6": "fail", "EXPORT-10": "warn"},
        ),
    ],
)
def test_names(verify, names, status, broken):
    assert verify(str(write_zip(*names)))[:2] == (status, broken)


@pytest.mark.parametrize(
    ("damage", "requirement"),
    [
        (lambda data: data.replace(b"{ }", b"[ ]"), "DATA-2"),
        (lambda data: data[:-30], "DATA-1"),
        (lambda data: b"", "KIND-1"),
    ],
)
def test_damage_fails_one_rule_and_passes_none(verify, damage, requirement):
    path = write_zip("level.json")
    path.write_bytes(damage(path.read_bytes()))
    status, broken, report = verify("out.zip")
    assert (status, broken) == (1, {requirement: "fail"})
    assert {row["verdict"] for row in report["rules"]} == {"fail", "skip"}


def test_a_program_that_finds_other_files_is_heard(monkeypatch, tool, verify):
    tool("7zz")
    monkeypatch.setattr(programs, "unpack", lambda *_: {"level.json": "another hash"})
    assert verify(str(write_zip("level.json")))[:2] == (1, {"EXPORT-1": "fail"})


def test_any_asks_for_no_level(verify):
    assert verify(str(write_zip("b", "a")), "--any", "--strict")[:2] == (0, {})


def test_a_dead_reference_is_a_note(capsys):
    Path("level/audio/song.ogg").unlink()
    assert main(["verify", "level"]) == 0
    assert "audio[-1].src[0] refers to it: 'audio/song.ogg'" in capsys.readouterr().out


def test_a_passphrase_that_is_missing_or_wrong(monkeypatch, verify):
    Path("passphrase").write_text("secret")
    main(["pack", "level", "-o", "out", "--mode", "FolderProtectedLevel", "--passphrase-file", "passphrase"])
    assert main(["verify", "out"]) == 2
    monkeypatch.setenv("PACKPROOF_PASSPHRASE", "wrong")
    assert verify("out")[:2] == (1, {"EXPORT-2": "fail"})
