"""A `--python` object called in the worker's own process, where its coverage can be followed.

Only the yard is watched here. The supervisor watches time and memory, and triage repeats each suspect in a
child process before it counts.
"""

import io
import os
import tempfile
from collections.abc import Mapping
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from packproof import protocol
from packproof.adapters import host
from packproof.drivers.adapter import AdapterDriver
from packproof.drivers.watch import Watch
from packproof.observation import Answer
from packproof.runner.observer import OUTSIDE_ALIAS, Observer
from packproof.settings import Settings
from packproof.site import OUTSIDE
from packproof.trial import Finding

from .examiners import escaped


class _Driver(AdapterDriver):
    def __init__(self, implementation: object) -> None:
        self._methods = host.methods(implementation)
        self.hello = protocol.parse_hello(host.hello(implementation))

    def call(self, request: Mapping[str, Any], watch: Watch) -> Answer:
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                reply = host.call(self._methods[request["op"]], request) | {"id": 0}
        except (Exception, SystemExit) as error:
            fault, log = escaped(error)
            return Answer(fault=fault, log=log)
        try:
            protocol.check_reply(reply, 0)
        except (protocol.ProtocolError, TypeError) as error:
            return Answer(fault=Finding("protocol", str(error)))
        if reply.get("error") is not None:
            return Answer(fault=Finding("crash", f"an exception escaped: {reply['error']}"))
        return Answer(str(reply["result"]), str(reply.get("message") or ""), reply)

    def stop(self, *, politely: bool = False) -> None:
        """There is no process to stop."""


class InProcess(Observer):
    def __init__(self, settings: Settings, implementation: object) -> None:
        self._implementation = implementation
        super().__init__(settings)

    def _start_driver(self) -> AdapterDriver:
        os.umask(0o022)
        os.environ["TMPDIR"] = tempfile.tempdir = str(self._yard.temporary)
        if self._settings.sandbox:  # This whole process is in one, with a /dev of its own.
            os.symlink(self._yard.store.with_name(OUTSIDE), OUTSIDE_ALIAS)
        return _Driver(self._implementation)
