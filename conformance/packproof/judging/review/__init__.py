"""Judging what a writer made, with the reference and with readers that share nothing with it."""
