"""The reference, reached through the same protocol as anyone else."""

import packproof_reference
from packproof.model.formats import FORMATS
from packproof.model.protocol import CONFIGURABLE

from .exporting import Exporting
from .gamemaker import GameMaker
from .reading import Reading


class Reference(Reading, Exporting, GameMaker):
    name = "Packproof reference"
    version = packproof_reference.__version__
    formats = tuple(FORMATS)
    limits = CONFIGURABLE
