"""Executions for each CPU second: a bare atheris harness on `tarfile`, and ours, reading only and in full.

    python fuzz/experiments/rates.py [CPU seconds for each, default 5]

Each starts from its target's seeds and dictionary, and `tarfile` from those of tar.gz.
Start-up is not counted.
"""

import io
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import atheris

RUNS = [("tarfile", "bare")] + [(target, "read-only") for target in ("zip", "tar.gz", "ged")]


def time_it(seconds):
    """Makes the next `atheris.Setup` print its rate and end once `seconds` are used."""
    setup, started, count = atheris.Setup, None, 0

    def timed_setup(argv, test, **options):
        def timed(data):
            nonlocal started, count
            started, count = started or time.process_time(), count + 1
            test(data)
            if count % 64 == 0 and (used := time.process_time() - started) > seconds:
                print(round(count / used), flush=True)
                os._exit(0)

        setup(argv, timed, **options)

    atheris.Setup = timed_setup


def bare_tarfile(flags):
    sys.modules.pop("tarfile", None)
    with atheris.instrument_imports():
        import gzip  # noqa: F401  tarfile would import it later, uninstrumented.
        import tarfile

    def test(data):
        with suppress(Exception), tarfile.open(fileobj=io.BytesIO(data), mode="r:gz") as archive:
            # Our entry limit. It also ends the loop that a negative size puts tarfile in.
            for member in islice(archive, 12):
                if member.isreg() and member.size <= 20_000:
                    archive.extractfile(member).read()

    atheris.Setup(["bare", "-max_len=8192", "-len_control=0", *flags], test)
    atheris.Fuzz()


def measure(target, way, seconds, flags):
    time_it(float(seconds))
    if target == "tarfile":
        bare_tarfile(flags)
    from packproof_fuzz import harness

    harness.main([target, *flags, *(["--read-only", "--no-mutators"] if way == "read-only" else [])])


def main(seconds):
    from packproof_fuzz import seeds
    from packproof_fuzz.targets import TARGETS

    rates = []
    for target, way in RUNS + [(target, "full") for target in TARGETS]:
        with tempfile.TemporaryDirectory() as folder:
            corpus, dictionary = seeds.write(target.replace("tarfile", "tar.gz"), Path(folder))
            command = [sys.executable, __file__, target, way, seconds, f"-dict={dictionary}", str(corpus)]
            rates.append(int(subprocess.run(command, capture_output=True, check=True, cwd=folder).stdout))
        print(f"{target:10}{way:10}{rates[-1]:>8,}{rates[-1] / rates[0]:>7.2f}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 3:
        measure(*sys.argv[1:4], sys.argv[4:])
    else:
        main(sys.argv[1] if sys.argv[1:] else "5")
