"""The reference, reached through the same protocol as anyone else."""

import packproof_reference

from ..protocol import CONFIGURABLE, FORMATS
from .exporting import Exporting
from .reading import Reading


class Reference(Reading, Exporting):
    name = "Packproof reference"
    version = packproof_reference.__version__
    formats = FORMATS
    limits = CONFIGURABLE
