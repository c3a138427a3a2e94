"""The example adapters and the tutorial, run by the commands that their pages give."""

import json
import re
import shutil

import pytest

from gate_kit import ROOT, blocks, shell

TOOLS = {"python": [], "node": ["node"], "java": ["javac"], "csharp": ["mcs", "mono"]}


@pytest.mark.parametrize("language", TOOLS)
def test_an_example_passes_every_must(language, tool, tmp_path):
    for name in TOOLS[language]:
        tool(name)
    shutil.copytree(ROOT / "examples" / language, tmp_path / language)
    script = next(text for prose, _, text in blocks("examples/README.md") if f"## {language}\n" in prose)
    done = shell(tmp_path, script.rstrip() + " --json report.json")
    assert done.returncode == 0, done.stdout
    cases = json.loads((tmp_path / "report.json").read_text())["cases"]
    musts = [case for case in cases if case["level"] == "MUST"]
    assert sum(case["verdict"] == "pass" for case in musts) > 120
    assert [case["id"] for case in musts if "twin" in case["detail"] or "plainest" in case["detail"]] == []


def test_the_tutorial(tmp_path):
    output, commands = "", 0
    for prose, language, text in blocks("docs/tutorial.md"):
        if language == "sh":
            done = shell(tmp_path, text)
            output, commands = done.stdout, commands + 1
            assert done.returncode == int(text.partition("# exits")[2] or 0), output
        elif language == "text":
            assert [line for line in text.splitlines() if line not in output] == [], output
        else:
            (tmp_path / re.search(r"Save this as `(.+)`:\s*$", prose)[1]).write_text(text)
    assert commands == 5 and (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("flush=True", "flush=False", "no reply to hello came"),
        ("dumps(reply)", "dumps(reply, indent=2)", "which is not one JSON object on one line"),
        ('"protocol": 1, ', "", "the reply to hello needs"),
        ('["archive.extract"]', '["extract"]', "which is none of"),
        ('request["id"]', 'str(request["id"])', 'the reply must repeat the request\'s "id"'),
        ('request["store"])', 'request["store"]).lower()', '"result" must be one of'),
        ("in sys.stdin", "in [input()]", "without answering"),
        ('request["store"]', 'request["output"]', "KeyError: 'output'"),
        ('request["store"]', 'request["store"] + "/level"', "reported success, but"),
    ],
)
def test_a_half_written_adapter_is_told_what_to_mend(tmp_path, right, wrong, message):
    adapter, _, unpacker, _ = (
        text for _, language, text in blocks("docs/tutorial.md") if language == "python"
    )
    (tmp_path / "adapter.py").write_text(adapter.replace(right, wrong))
    (tmp_path / "unpacker.py").write_text(unpacker)
    done = shell(tmp_path, "packproof check --adapter 'python3 adapter.py' --timeout 5", PYTHONUNBUFFERED="")
    assert done.returncode == 2 and message in done.stdout
    assert "KeyError" in message or f"| `{message}` |" in (ROOT / "docs/tutorial.md").read_text()
