"""The conformance suite: requirements, cases, the runner and the command line."""
