"""The test module that `packproof check` runs. Its names are short so that `-k` cannot match them."""

import os

from packproof.plugin import Suite

_ = Suite.from_json(os.environ["PACKPROOF_SETTINGS"])
