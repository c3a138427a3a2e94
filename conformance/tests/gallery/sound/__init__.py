"""The implementations that every exhibit starts from. Each step is a method, so that one can be botched."""
