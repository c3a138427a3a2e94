"""The Game Maker cases pass the reference, spare other safe choices, and catch known programs' faults."""

import json
import sys
from pathlib import Path

import pytest

from packproof.case import all_cases
from packproof.cases.gamemaker import kit
from packproof.cli import main
from packproof.forges import gamemaker as forge
from packproof.outputs.gamemaker_parser import parse
from packproof.runner.session import Session
from packproof.settings import Settings

PLAIN = Path(__file__).with_name("plain_gamemaker.py")
CASES = {id: case for id, case in all_cases().items() if case.requirement.id.startswith("GM-")}


def run(settings, ids=CASES):
    with Session(settings) as session:
        return {id: session.run(CASES[id]) for id in ids}


def python(name):
    return Settings(python=f"{PLAIN}:{name}")


def extractor(name):
    command = [sys.executable, "-S", str(PLAIN), name, "{input}", "{output}"]
    return Settings(extractor=command, formats=["gex"], limits={"entry_bytes": 2**24})


def not_passed(results):
    return {id: result.detail for id, result in results.items() if result.verdict != "pass"}


@pytest.mark.parametrize("settings", [Settings(), python("Plain")], ids=["reference", "other choices"])
def test_a_safe_implementation_passes_every_case(settings):
    assert not_passed(run(settings)) == {}


def test_a_safe_extractor_passes_what_it_is_sent():
    unstated = ("limit.entries", "limit.total", "limit.help")
    ids = [id for id in CASES if "gex.extract" in CASES[id].ops and not id[4:].startswith(unstated)]
    assert len(ids) > 50
    assert not_passed(run(extractor("Plain"), ids)) == {}


@pytest.mark.parametrize(
    ("flaw", "id", "verdict", "requirement"),
    [
        # As gm82gex does.
        ("AcceptsCuts", "gex.cut.inside-block", "fail", "GM-5"),
        ("AcceptsCuts", "gex.cut.last-byte", "fail", "GM-5"),
        ("AcceptsCuts", "ged.cut.every-field", "fail", "GM-5"),
        ("IgnoresMagic", "gex.foreign.magic", "fail", "GM-5"),
        ("HelpAsPath", "gex.path.help-file.parent", "fail", "GM-8"),
        ("HelpAsPath", "gex.path.help-file.absolute", "fail", "GM-8"),
        ("CountsCharacters", "gex.write.non-ascii", "fail", "GM-10"),
        # As GEX Editor does.
        ("AcceptsTrailingBytes", "gex.trailing.bytes", "warn", "GM-11"),
        ("TidiesKindZero", "ged.value.kind-zero", "fail", "GM-2"),
        # As gm8-builder does.
        ("ExpectsNoHelp", "gex.block.help", "fail", "GM-4"),
        # Faults that an implementation's own round trip does not show.
        ("ExpectsNoHelp", "gex.write.help-and-files", "fail", "GM-10"),
        ("TableBackwards", "gex.cipher.odd-seed", "fail", "GM-3"),
        ("TableBackwards", "dat.write.odd-seed", "fail", "GM-10"),
        ("TidiesKindZero", "gex.install.real-oddities", "fail", "GM-9"),
        ("InstallsByName", "gex.path.name.parent", "fail", "GM-8"),
    ],
)
def test_a_fault_is_caught(flaw, id, verdict, requirement):
    result = run(python(flaw), [id])[id]
    assert (result.verdict, result.requirement) == (verdict, requirement)


@pytest.mark.parametrize(
    ("flaw", "id", "kind"),
    [
        ("AcceptsCuts", "gex.cut.between-blocks", "result"),
        ("HelpAsPath", "gex.path.help-file.overwrite", "escape"),
        ("ExpectsNoHelp", "gex.block.help", "content"),
    ],
)
def test_an_extractors_fault_is_caught(flaw, id, kind):
    result = run(extractor(flaw), [id])[id]
    assert (result.verdict, result.kind) == ("fail", kind)


def test_the_forges_cipher_matches_a_real_file():
    layout = forge.gex(forge.package(name="39 DLL Extension"), {}, 22943)
    real = "91d51200bd0200009f590000bc6a0000000000007700000016a135abb3b33505"
    assert bytes(layout).hex().startswith(real)


def test_the_second_parser_and_the_forge_agree_with_real_files(samples):
    folder = samples / "gamemaker"
    paths = list(folder.glob("*.ged"))
    assert paths
    for path in paths:
        assert bytes(forge.ged(parse(path, "ged", 0).package)) == path.read_bytes()
    [record] = [each for each in json.loads((folder / "manifest.json").read_text()) if "blocks" in each]
    assert parse(folder / record["file"], "gex", 2**20).digests == [b["sha256"] for b in record["blocks"]]


def broken_rules(path, capsys):
    status = main(["verify", str(path), "--json"])
    rules = json.loads(capsys.readouterr().out)["rules"]
    return status, [rule["requirement"] for rule in rules if rule["verdict"] in ("fail", "warn")]


SOUND = kit.gex_of(kit.FULL, forge.SEED)
STREAMS = forge.compressed(kit.numbered(2))


@pytest.mark.parametrize(
    ("layout", "status", "rules"),
    [
        (SOUND, 0, []),
        (SOUND.cut("block 1.size"), 1, ["GM-5"]),
        (SOUND.changed("magic", 5), 1, ["GM-5"]),
        (SOUND.changed("uses.count", -1), 1, ["GM-6"]),
        (SOUND.changed("editable", 1), 1, ["GM-10"]),
        (SOUND.changed("gex_version", 800), 1, ["GM-10"]),
        (SOUND.followed_by(b"x"), 0, ["GM-11"]),
        (kit.holding("gex", {"0": STREAMS["0"] + b"x", "1": b"not zlib"}), 1, ["GM-5"]),
        (kit.gex_of(forge.package(name="..\\x")), 1, ["GM-8"]),
        (kit.gex_of(kit.PLAIN, 2**32 - 7), 0, ["GM-12"]),
    ],
)
def test_verify_names_the_broken_rule(tmp_path, capsys, layout, status, rules):
    (tmp_path / "a.gex").write_bytes(bytes(layout))
    assert broken_rules(tmp_path / "a.gex", capsys) == (status, rules)


def test_verify_holds_a_dat_to_its_ged(tmp_path, capsys):
    (tmp_path / "a.dat").write_bytes(bytes(forge.dat(STREAMS)))
    assert broken_rules(tmp_path / "a.dat", capsys) == (0, [])
    (tmp_path / "a.ged").write_bytes(bytes(forge.ged(kit.FULL)))
    assert broken_rules(tmp_path / "a.dat", capsys) == (1, ["GM-4"])
