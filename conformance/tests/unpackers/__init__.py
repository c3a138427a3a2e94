"""Builds the unpackers that the advice quotes. Each function returns the settings that run one.

Go's and Rust's run as commands. The others start slowly, so the adapters here keep them running.
"""

import json
import os
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

HERE = Path(__file__).parent
CODE = Path(str(resources.files("packproof.model.advice"))) / "code"
LIMITS = {"entries": 60, "entry_bytes": 1 << 20, "total_bytes": 1 << 20}
HELLO = json.dumps(
    {
        "protocol": 1,
        "name": "unpack",
        "ops": ["archive.extract"],
        "formats": ["tar.gz", "zip"],
        "limits": LIMITS,
    }
)


def _copy(name, folder):
    """With smaller limits, since each case of a limit unpacks up to it."""
    text = (CODE / name).read_text("utf-8")
    for shipped, smaller in (("4096", LIMITS["entries"]), ("16 << 20", LIMITS["total_bytes"])):
        assert text.count(shipped) == 1
        text = text.replace(shipped, str(smaller))
    (folder / name).write_text(text, "utf-8")
    return folder / name


def _run(folder, *words):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _adapter(*words):
    return {"adapter": [*map(str, words), HELLO]}


def _command(program):
    words = [str(program), "{input}", "{output}"]
    return {"extractor": words, "formats": ("tar.gz", "zip"), "refuse_exit": (3,), "limits": LIMITS}


def python(folder, tool):
    _copy("unpack.py", folder)
    return _adapter(sys.executable, "-B", shutil.copy(HERE / "adapter.py", folder))


def node(folder, tool):
    _copy("unpack.mjs", folder)
    (folder / "node_modules").symlink_to(HERE.parents[2] / "node_modules")  # import ignores NODE_PATH.
    return _adapter(tool("node"), shutil.copy(HERE / "adapter.mjs", folder))


def go(folder, tool):
    _copy("unpack.go", folder)
    (folder / "go.mod").write_text("module unpack\n\ngo 1.20\n\nrequire golang.org/x/text v0.22.0\n")
    _run(folder, tool("go"), "build", "-mod=mod", "-buildvcs=false")
    return _command(folder / "unpack")


def java(folder, tool):
    jars = os.pathsep.join([str(folder), "/usr/share/java/commons-compress.jar", "/usr/share/java/gson.jar"])
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
    sources = _copy("Unpack.java", folder), HERE / "Adapter.java"
    _run(folder, tool("javac"), *(f"-J{flag}" for flag in quick), "-cp", jars, "-d", folder, *sources)
    # Java encodes file names as the locale says.
    return _adapter("env", "LC_ALL=C.UTF-8", tool("java"), *quick, "-Xmn16m", "-cp", jars, "Adapter")


def csharp(folder, tool):
    """Calls the compiler itself, which takes a fraction of the time of `dotnet build`."""
    dotnet = Path(tool("dotnet")).resolve()
    compiler = max(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    libraries = max(dotnet.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))
    references = (f"-r:{path}" for path in libraries.glob("System*.dll"))
    sources = _copy("Unpack.cs", folder), HERE / "Adapter.cs"
    _run(folder, dotnet, compiler, "-optimize", "-main:Adapter", "-out:unpack.dll", *references, *sources)
    framework = {"name": "Microsoft.NETCore.App", "version": libraries.parents[1].name}
    (folder / "unpack.runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework}})
    )
    return _adapter("env", "DOTNET_EnableDiagnostics=0", dotnet, folder / "unpack.dll")


def rust(folder, tool):
    _copy("unpack.rs", folder)
    shutil.copy(HERE / "Cargo.toml", folder)
    _run(folder, tool("cargo"), "build", "--quiet", "--target-dir", "target")
    return _command(folder / "target/debug/unpack")


BUILDERS = {"Python": python, "Node": node, "Go": go, "Java": java, "C#": csharp, "Rust": rust}
