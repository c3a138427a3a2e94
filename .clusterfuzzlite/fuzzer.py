"""Every harness as one program, so that it is bundled once. build.sh gives each target a script."""

import os
import sys

from packproof_fuzz import harness

harness.main([os.environ["PACKPROOF_TARGET"], *sys.argv[1:]], program=os.environ["PACKPROOF_FUZZER"])
