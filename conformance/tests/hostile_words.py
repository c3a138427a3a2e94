"""Writes every form of report for an adapter whose words and file names try to become markup."""

import json
import shlex
import sys

from gate_kit import packproof

MARKUP = "<img id=injected src=data:,>``` [a](b) **c** [red]]]>&amp;\"'|\x1b[2J\u202e\n::error::# d"
ADAPTER = """
import hashlib, json, sys, zipfile
from pathlib import Path
markup = Path("markup").read_text("utf-8")
for line in sys.stdin:
    request = json.loads(line)
    words = "</title></script>" + markup + "\\0\\ud800\\uffff"
    reply = {"protocol": 1, "name": words, "ops": ["archive.extract"], "formats": ["zip"]}
    if request["op"] != "hello":
        sent = Path(request["input"])
        Path("seen", hashlib.sha256(sent.read_bytes()).hexdigest()).touch()
        print(markup, file=sys.stderr, flush=True)
        reply = {"id": request["id"], "result": "Ok", "message": words}
        if zipfile.is_zipfile(sent) and len(zipfile.ZipFile(sent).namelist()) == 4:
            zipfile.ZipFile(sent).extractall(request["store"])
        elif zipfile.is_zipfile(sent):
            Path(request["store"], markup).write_text("x")
        else:
            reply["error"] = words
    print(json.dumps(reply), flush=True)
"""
CASES = "zip.path.absolute or zip.kind.text or zip.read.plain or zip.read.folders or zip.peek.plain"


def write_reports(folder):
    (folder / "seen").mkdir()
    (folder / "markup").write_text(MARKUP, encoding="utf-8")
    (folder / "it.py").write_text(ADAPTER)
    reports = ["--json", "r.json", "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html"]
    reports += ["--sarif", "r.sarif"]
    adapter = f"{shlex.quote(sys.executable)} it.py"
    done = packproof(folder, "check", "--adapter", adapter, "-k", CASES, "-v", "-n", "2", *reports)
    assert done.returncode == 1, done.stderr
    (folder / "terminal").write_text(done.stdout, encoding="utf-8")
    assert packproof(folder, "check", "-k", CASES, "--json", "reference.json").returncode == 0
    assert packproof(folder, "compare", "r.json", "reference.json", "--html", "both.html").returncode == 0
    return folder


def failed_in(folder):
    cases = json.loads((folder / "r.json").read_text())["cases"]
    return [case["id"] for case in cases if case["verdict"] == "fail"]
