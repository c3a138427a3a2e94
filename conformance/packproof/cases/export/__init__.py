"""Cases for `level.export`: a level on disk goes in, and what comes out is reviewed."""
