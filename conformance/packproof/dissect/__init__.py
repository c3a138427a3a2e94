"""Lists every field of a file, sound or damaged, with its offset and value. It judges nothing."""

from packproof.dissect.fields import Field, dump_lines
from packproof.dissect.inflating import MOST_BYTES
from packproof.dissect.layers import dissect

__all__ = ["MOST_BYTES", "Field", "dissect", "dump_lines"]
