"""Properties: generated levels and packages, written by one side and read by the other."""
