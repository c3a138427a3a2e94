"""Known failures: the file that records them, and the gate that holds a run to it."""

from .file import Baseline, load, save
from .gate import Change, Gate

__all__ = ["Baseline", "Change", "Gate", "load", "save"]
