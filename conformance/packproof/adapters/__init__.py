"""The implementation's side of the protocol, for Python objects and for the reference."""
