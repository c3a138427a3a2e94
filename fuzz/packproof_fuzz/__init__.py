"""Fuzzing of any implementation through the adapter that it already has."""
