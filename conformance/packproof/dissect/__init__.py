"""Lists every field of a file, sound or damaged, with its offset and value. It judges nothing."""

from .fields import Field, dump_lines
from .inflating import MOST_BYTES
from .layers import dissect

__all__ = ["MOST_BYTES", "Field", "dissect", "dump_lines"]
