"""GED, GEX and DAT: reading, installing and writing."""
