"""The reference, reached through the same protocol as anyone else."""

import packproof_reference
from packproof.model.formats import FORMATS, USUAL
from packproof.model.protocol import CONFIGURABLE

from .exporting import Exporting
from .gamemaker import GameMaker
from .reading import Reading


class Reference(Reading, Exporting, GameMaker):
    name = "Packproof reference"
    version = packproof_reference.__version__
    formats = USUAL
    limits = CONFIGURABLE


class ReferenceInEveryFormat(Reference):
    """For a run that asks for an opt-in format. Declaring those always would make every run longer."""

    formats = tuple(FORMATS)
