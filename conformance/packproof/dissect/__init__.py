"""Lists every field of a file, sound or damaged, with its offset and value. It judges nothing."""

from .fields import Field
from .layers import dissect

__all__ = ["Field", "dissect"]
