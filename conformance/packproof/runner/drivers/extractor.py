"""Any unpacking command: a process a case, judged by its exit status and by what it leaves."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, Literal

from packproof.errors import UsageError
from packproof.model.formats import ARCHIVES, FORMATS, OPT_IN
from packproof.model.observation import Answer
from packproof.model.protocol import ARCHIVE_EXTRACT, CONFIGURABLE, GEX_EXTRACT, OK, PUBLISHED_LIMITS, REFUSED, Hello
from packproof.model.results import Finding
from packproof.runner.host import is_crash
from packproof.runner.settings import Command, Settings

from packproof.runner.drivers.process import Launcher, kill_tree, split_command
from packproof.runner.drivers.watch import Watch

_PLACEHOLDER: Final = re.compile(r"\{(input|output|passphrase|max_entries|max_entry_bytes|max_total_bytes)\}")
_NEAR_MISS: Final = re.compile(r"(?<!\$)\{(max[_-]\w[\w-]*|password)\}")
_SIGXFSZ: Final = 25


class ExtractorDriver:
    is_long_lived = False

    def __init__(self, command: Command, settings: Settings, launcher: Launcher) -> None:
        self._command = command = split_command(command)
        self._settings = settings
        self._launcher = launcher
        text = " ".join(command)
        used = set(_PLACEHOLDER.findall(text))
        if not {"input", "output"} <= used:
            raise UsageError("an extractor needs {input} and {output}, as in 'unzip -q {input} -d {output}'")
        if slip := _NEAR_MISS.search(_PLACEHOLDER.sub("", text)):
            choices = "{passphrase}, {max_entries}, {max_entry_bytes} and {max_total_bytes}"
            raise UsageError(f"{slip[0]} is not a placeholder; there are {choices}")
        possible = [name for name in ARCHIVES if "passphrase" in used or not FORMATS[name].is_encrypted]
        for name in settings.formats:
            if name not in (*possible, *OPT_IN, "gex"):
                need = "{passphrase} in the command" if name in ARCHIVES else "--adapter or --python"
                raise UsageError(f"the format {name} needs {need}")
        offer: dict[str, int | Literal["configurable"]] = dict(settings.limits)
        offer |= {name: CONFIGURABLE for name in PUBLISHED_LIMITS if f"max_{name}" in used}
        ops = frozenset((ARCHIVE_EXTRACT, GEX_EXTRACT))
        self.hello = Hello(Path(command[0]).name, "", ops, frozenset(settings.formats or possible), offer)

    def call(self, request: Mapping[str, Any], watch: Watch) -> Answer:
        values = {f"max_{name}": value for name, value in (request["limits"] or PUBLISHED_LIMITS).items()}
        values |= {
            "input": request["input"],
            "output": request["store"],
            "passphrase": request["passphrase"] or "",
        }
        words = [_PLACEHOLDER.sub(lambda match: str(values[match[1]]), word) for word in self._command]
        child = self._launcher.start(words, piped=False)

        def finished(seconds: float) -> bool:
            try:
                child.wait(seconds)
            except subprocess.TimeoutExpired:
                return False
            return True

        try:
            fault = watch.until(child, finished)
        finally:
            kill_tree(child)
        log = self._launcher.log_tail()
        return Answer(fault=fault, log=log) if fault else self._answer(child.returncode, log)

    def growth(self) -> int:
        return 0

    def stop(self, *, politely: bool = False) -> None:
        """Nothing outlives a call."""

    def _answer(self, status: int, log: str) -> Answer:
        listed = self._settings.refuse_exit
        if status in (self._settings.ok_exit or [0]):
            return Answer(OK, f"exit status {status}", log=log)
        if status in listed or not (listed or is_crash(status)):
            return Answer(REFUSED, f"exit status {status}", log=log)
        too_large = status in (-_SIGXFSZ, 128 + _SIGXFSZ)
        return Answer(fault=Finding("disk" if too_large else "crash", describe_exit(status)), log=log)
