"""Times `packproof unpack` and `pack` as whole processes, beside the native tools, in one run.

Each figure is the least of several runs, in CPU seconds of the whole process tree, so that a busy
machine or a tool that uses both cores does not bend the ratio.
"""

import argparse
import json
import os
import random
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

MIB = 2**20
PACKPROOF = shlex.quote(str(Path(sys.executable).with_name("packproof")))
GPG = "gpg --homedir gpg -q --batch --no-autostart --no-symkey-cache"
GPG += " --pinentry-mode loopback --passphrase secret"
ENCRYPT = f"{GPG} --s2k-count 16777216 --s2k-digest-algo SHA256 --cipher-algo AES256 -c"
SEVEN_ZIP = "7zz x -bso0 -psecret -oout"

# bsdtar alone checks no gzip CRC, so it is timed behind a gunzip that does.
UNPACKERS = {
    "Zip": {"7zz": f"{SEVEN_ZIP} in", "unzip": "unzip -q in -d out", "bsdtar": "bsdtar -xf in -C out"},
    "TarGz": {"tar": "tar -xzf in -C out", "pigz, bsdtar": "pigz -dc in | bsdtar -xf - -C out"},
    "ZipEncrypted": {"7zz": f"{SEVEN_ZIP} in", "bsdtar": "bsdtar --passphrase secret -xf in -C out"},
    "TarGzProtected": {"gpg, pigz, bsdtar": f"{GPG} -d in | pigz -d | bsdtar -xf - -C out"},
    "ZipProtected": {"gpg, 7zz": f"{GPG} -d in > out/.zip && {SEVEN_ZIP} out/.zip"},
}
PACKERS = {
    "Zip": {
        "zip": "cd level && zip -qr - . > ../out/it",
        "bsdtar": "bsdtar --format zip -cf out/it -C level .",
    },
    "TarGz": {"tar": "tar -czf out/it -C level .", "bsdtar": "bsdtar -czf out/it -C level ."},
    "ZipEncrypted": {
        "7zz": "7zz a -bso0 -tzip -mem=AES256 -psecret out/it.zip ./level/*",
        "bsdtar": "bsdtar --format zip --options encryption=aes256 --passphrase secret -cf out/it level",
    },
    "TarGzProtected": {"bsdtar, gpg": f"bsdtar -czf - -C level . | {ENCRYPT} > out/it"},
    "ZipProtected": {"zip, gpg": f"(cd level && zip -qr - .) | {ENCRYPT} > out/it"},
}


def make_level(sizes: Iterable[int], document_bytes: int) -> None:
    """Incompressible media, and a document of JSON that refers to all of it."""
    shutil.rmtree("level", ignore_errors=True)
    os.mkdir("level")
    dice, audios = random.Random(0), []
    for number, size in enumerate(sizes):
        Path(f"level/{number}.ogg").write_bytes(dice.randbytes(size))
        audios.append({"auid": -1 - number, "src": [{"uri_type": 1, "uri": f"{number}.ogg"}]})
    objects = [
        {"id": n, "x": round(dice.random() * 99, 3), "kind": "bullet"} for n in range(document_bytes // 40)
    ]
    payload = {"game": {"g": 1, "v": objects}, "resources": {"g": 1, "v": {"audios": audios}}}
    Path("level/level.json").write_text(json.dumps({"g": 1, "v": payload}, separators=(",", ":")))
    Path("level/metadata.json").write_text('{"g":1,"v":{"logo":{"uri_type":1,"uri":"0.ogg"}}}')


def run(command: str) -> float:
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def least(command: str, repeats: int) -> float:
    return min(run(command) for _ in range(repeats))


def peak_mib(command: str) -> float:
    """Through GNU time, since a child of this process would inherit its peak."""
    run(command.replace(PACKPROOF, f"env time -f %M -o peak {PACKPROOF}"))
    return int(Path("peak").read_text()) / 1024


def output() -> Path:
    return next(Path("out").iterdir())


def pack_command(mode: str) -> str:
    secret = "" if mode in ("Zip", "TarGz") else "PACKPROOF_PASSPHRASE=secret "
    return f"{secret}{PACKPROOF} pack level -o out/it --mode {mode}"


UNPACK = f"PACKPROOF_PASSPHRASE=secret {PACKPROOF} unpack in -o out"


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def packed_as_input(mode: str) -> None:
    run(pack_command(mode))
    output().replace("in")


def time_unpacking(title: str, repeats: int) -> None:
    table(title, "Mode", "Packproof", "Fastest native", "Tool", "Ratio", "Peak MiB")
    for mode, tools in UNPACKERS.items():
        packed_as_input(mode)
        ours = least(UNPACK, repeats)
        theirs, tool = min((least(command, repeats), tool) for tool, command in tools.items())
        row(mode, ours, theirs, tool, ours / theirs, round(peak_mib(UNPACK)))


def time_packing(repeats: int) -> None:
    table("Packing 100 MiB", "Mode", "Packproof", "Fastest native", "Tool", "Ratio", "Size ratio", "Peak MiB")
    stored_media = {"zip -n .ogg": "cd level && zip -qr -n .ogg ../out/it.zip ."}
    for mode, tools in [*PACKERS.items(), ("Zip", stored_media)]:
        ours, size = least(pack_command(mode), repeats), output().stat().st_size
        theirs, tool, their_size = min(
            (least(command, 2), tool, output().stat().st_size) for tool, command in tools.items()
        )
        row(mode, ours, theirs, tool, ours / theirs, size / their_size, round(peak_mib(pack_command(mode))))


def time_a_gigabyte() -> None:
    make_level([32 * MIB] * 31, 10 * MIB)
    table("1 GiB", "Mode", "Pack", "Peak MiB", "Unpack", "Peak MiB")
    for mode in UNPACKERS:
        packing = run(pack_command(mode)), round(peak_mib(pack_command(mode)))
        output().replace("in")
        row(mode, *packing, run(UNPACK), round(peak_mib(UNPACK)))


def time_the_runner() -> None:
    from packproof.cases.catalogue import all_cases
    from packproof.runner.session import Session
    from packproof.runner.settings import Settings

    costs = []
    with Session(Settings()) as session:
        for case in all_cases().values():
            started = time.process_time()
            if session.run(case).verdict == "pass":
                costs.append((time.process_time() - started) * 1000)
    table("The suite", "Measure", "Value")
    row("Runner's own CPU for the median case, ms", sorted(costs)[len(costs) // 2])
    row("The same, mean over all cases with their forging, ms", sum(costs) / len(costs))
    row("One `python -c pass`, ms", 1000 * (least(f"{shlex.quote(sys.executable)} -c pass", 20)))
    for flags in ("", " -n 2"):
        started = time.monotonic()
        run(f"{PACKPROOF} check{flags}")
        row(
            f"`packproof check{flags}` on the reference, seconds by the clock",
            round(time.monotonic() - started),
        )


def main() -> None:
    parts = ["large", "small", "gigabyte", "suite"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    chosen = [arguments.only] if arguments.only else parts
    os.environ.pop("PACKPROOF_PASSPHRASE", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkdir("gpg", 0o700)
        if "large" in chosen:
            make_level([3 * MIB] * 30, 10 * MIB)
            time_unpacking("Unpacking 100 MiB", arguments.repeats)
            time_packing(arguments.repeats)
        if "small" in chosen:
            make_level([2000] * 4000, 0)
            time_unpacking("Unpacking 4000 small files", arguments.repeats)
        if "gigabyte" in chosen:
            time_a_gigabyte()
        if "suite" in chosen:
            time_the_runner()


if __name__ == "__main__":
    main()
