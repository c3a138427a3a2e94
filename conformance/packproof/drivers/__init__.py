"""The ways of reaching an implementation. Each turns a request into an answer."""

import sys

from ..settings import Settings
from .adapter import AdapterDriver
from .extractor import ExtractorDriver
from .process import Launcher, split_command
from .third_party import third_party_driver

Driver = AdapterDriver | ExtractorDriver

# -P keeps files in the user's folder from standing in for the host's own imports.
_HOST = [sys.executable, "-P", "-m", "packproof.adapters.host"]
REFERENCE = "packproof.adapters.reference:Reference"


def driver_for(settings: Settings, launcher: Launcher) -> Driver:
    if settings.with_ is not None:
        return third_party_driver(settings.with_, settings, launcher)
    if settings.extractor is not None:
        return ExtractorDriver(split_command(settings.extractor), settings, launcher)
    if settings.adapter is not None:
        return AdapterDriver(split_command(settings.adapter), settings.timeout, launcher)
    return AdapterDriver([*_HOST, settings.python or REFERENCE], settings.timeout, launcher)
