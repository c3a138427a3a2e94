"""Hypothesis strategies for sound levels and Game Maker packages, for the suite's tests and for yours."""

from .gamemaker import Extension, extensions, packages, seeds
from .level import contents, file_names, levels, passphrases

__all__ = ["Extension", "contents", "extensions", "file_names", "levels", "packages", "passphrases", "seeds"]
