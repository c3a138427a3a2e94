"""docs/fuzzing.md, run by the commands that it gives."""

import json
import re
import subprocess
from dataclasses import fields

import pytest

from fuzz_kit import ROOT, environment
from packproof_corpus.finding import Expected, SavedFinding
from packproof_fuzz.targets import TARGETS

PAGE = (ROOT / "docs" / "fuzzing.md").read_text("utf-8")
[PROGRAM] = re.findall(r"^```python\n(.*?)^```", PAGE, re.S | re.M)
FUZZ, REPLAY, HARNESS = re.findall(r"^```sh\n(.*?)^```", PAGE, re.S | re.M)


def run(folder, script, tries=1):
    status = int(script.partition("# exits")[2] or 0)
    for _ in range(tries):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=folder, env=environment(), capture_output=True, text=True, check=False
        )
        if done.returncode:
            break
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_fuzzing_and_replaying(tool, tmp_path):
    tool("bwrap")
    (tmp_path / "unzip.py").write_text(PROGRAM)
    # A busy machine may get little done in the page's few seconds.
    assert "SAFE-2 [crash]" in run(tmp_path, FUZZ, tries=20)
    assert re.search(r"regression\.zip-crash-\w+ \[crash\]", run(tmp_path, REPLAY))
    for path in tmp_path.glob("packproof-fuzz/findings/*/finding.json"):
        assert f"| `version` | {json.loads(path.read_bytes())['version']} |" in PAGE


@pytest.mark.atheris
def test_a_harness(tmp_path):
    assert "Done 500 runs" in run(tmp_path, HARNESS)


def test_every_target_and_key_is_described():
    keys = {each.name for each in (*fields(SavedFinding), *fields(Expected))} - {"data", "log"}
    assert [name for name in (*TARGETS, *keys) if f"`{name}`" not in PAGE] == []
