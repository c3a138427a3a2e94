import os
import sys

from .cli import main

# `python -m` puts the user's folder first, where a file could stand in for a module that we import.
sys.path[:] = [path for path in sys.path if path != os.getcwd()]
sys.exit(main())
