"""Forges build case bytes field by field. Defaults are valid, and no code is shared with the reference."""
