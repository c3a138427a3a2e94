"""Golden files, their manifest, and the format of a saved finding."""
