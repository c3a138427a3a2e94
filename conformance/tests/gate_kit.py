"""What the tests of the gate, the reports and the examples share."""

import json
import os
import re
import subprocess
import sys
from importlib import resources
from pathlib import Path

from jsonschema import Draft202012Validator

ROOT = Path(__file__).parents[2]


def packproof(folder, *words):
    done = subprocess.run(
        [sys.executable, "-m", "packproof", *words], cwd=folder, capture_output=True, text=True, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def shell(folder, script, **variables):
    """Runs a page's commands, with this environment's `packproof` and `python3`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def blocks(page):
    """Each fenced block of a page: the prose before it, its language and its text."""
    return re.findall(r"(.*?)^```(\w+)\n(.*?)^```\n", (ROOT / page).read_text("utf-8"), re.S | re.M)


def validator(name, definition=None):
    schema = json.loads((resources.files("packproof") / "schemas" / f"{name}.schema.json").read_text())
    if definition:
        schema = {"$ref": f"#/$defs/{definition}", "$defs": schema["$defs"]}
    return Draft202012Validator(schema)
