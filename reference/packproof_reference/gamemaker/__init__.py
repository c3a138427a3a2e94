"""Game Maker extension packages: GED (and GMP), GEX and DAT, read and written."""

from .blocks import Block, Payload
from .folder import DESCRIPTION_NAME, pack, unpack
from .ged import encode_ged
from .installer import install
from .model import Constant, File, Function, Package
from .project import project_payloads
from .reader import Opened, read_dat, read_ged, read_gex
from .text import DescriptionError, package_from_json, package_to_json
from .writer import encode_dat, encode_gex, save

__all__ = [
    "DESCRIPTION_NAME",
    "Block",
    "Constant",
    "DescriptionError",
    "File",
    "Function",
    "Opened",
    "Package",
    "Payload",
    "encode_dat",
    "encode_ged",
    "encode_gex",
    "install",
    "pack",
    "package_from_json",
    "package_to_json",
    "project_payloads",
    "read_dat",
    "read_ged",
    "read_gex",
    "save",
    "unpack",
]
