"""The reference, reached through the same protocol as anyone else."""

import packproof_reference

from ..protocol import CONFIGURABLE, FORMATS
from .exporting import Exporting
from .gamemaker import GameMaker
from .reading import Reading


class Reference(Reading, Exporting, GameMaker):
    name = "Packproof reference"
    version = packproof_reference.__version__
    formats = FORMATS
    limits = CONFIGURABLE
