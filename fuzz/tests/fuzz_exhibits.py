"""Readers for the fuzzer's tests. Each fault needs an input that the plainest file is not."""

import hashlib
import os
import resource
import signal
import time
from pathlib import Path

import packproof_reference as reference
from packproof_reference import gamemaker


class Sound:
    formats = ("zip",)
    limits = "configurable"

    def archive_extract(self, input, store, limits):
        memory = reference.MemoryStore()
        outcome = reference.extract(input, memory, limits=reference.Limits(**limits))
        for name, content in memory.files.items():
            if not content:
                self.on_empty_file(name)
            Path(store, name).parent.mkdir(parents=True, exist_ok=True)
            Path(store, name).write_bytes(content)
        return outcome.result.value

    def on_empty_file(self, name):
        pass


class Raises(Sound):
    def on_empty_file(self, name):
        raise ValueError(f"{name} is empty")


class RaisesOnOneName(Sound):
    def on_empty_file(self, name):
        if hashlib.sha256(name.encode()).digest() == hashlib.sha256(b"no mutation would spell this").digest():
            raise ValueError(name)


class Hangs(Sound):
    def on_empty_file(self, name):
        time.sleep(3600)


class Dawdles(Sound):
    """Takes its time over one input, which is no fault, and then says so."""

    def on_empty_file(self, name):
        time.sleep(2.5)
        raise ValueError("awake")


class Segfaults(Sound):
    def on_empty_file(self, name):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)


class Swells(Sound):
    def on_empty_file(self, name):
        self.kept = b"\1" * (700 << 20)
        time.sleep(3600)


class TripsOnMagic:
    """No blind search would guess these six bytes."""

    formats = ("dat",)
    limits = "configurable"

    def dat_read(self, input, store, limits):
        memory = reference.MemoryStore()
        opened = gamemaker.read_dat(input, memory, limits=reference.Limits(**limits))
        for name, content in memory.files.items():
            if content[:6] == b"MAGIC!":
                raise ValueError(content[:6])
            Path(store, name).write_bytes(content)
        return {"result": opened.result.value, "seed": opened.seed}
