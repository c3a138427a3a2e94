"""The cases as plain files and JSON, for tests that run no Python."""
