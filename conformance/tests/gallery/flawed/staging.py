"""Escapes from a staging folder, which leave the output folder itself looking right."""

import os

from ..sound.reader import Extractor, Reader
from ..sound.staging import Staged
from . import breaks, skipped
from .gamemaker_writing import SavesUnderTheFileName
from .links import Sweeping


@breaks("PATH-1")
class StagedZipSlip(Staged, Extractor):
    check_parents = skipped


@breaks("PATH-1")
class StagedLevelSlip(Staged, Reader):
    check_parents = skipped


@breaks("PATH-1")
class WritesAndThenChecks(Staged, Extractor):
    """The file outside is gone again before the reply."""

    check_parents = skipped

    def add_file(self, entry, name):
        super().add_file(entry, name)
        if ".." in name.split("/"):
            os.unlink(self.path(name))


@breaks("LINK-1")
class StagedThroughLinks(Staged, Sweeping):
    pass


@breaks("GM-8")
class StagedUnderTheFileName(Staged, SavesUnderTheFileName):
    pass
