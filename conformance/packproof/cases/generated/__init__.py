"""Families of generated cases. docs/generated.md describes them."""
