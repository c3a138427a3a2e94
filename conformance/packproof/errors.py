"""Errors that end a command with one message instead of a traceback."""


class UsageError(Exception):
    """Wrong usage, or an implementation that cannot be started or probed. The exit status is 2."""
